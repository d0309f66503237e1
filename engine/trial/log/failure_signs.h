#pragma once

#include "engine/core/trial_status.h"

namespace shardtune {

/// How much a line says about why a job failed. One failure sets off many messages; the weightiest is its cause.
enum class SignWeight {
    /// Only that something went wrong, perhaps on another rank: a traceback's heading, a peer that hung up.
    Symptom,
    /// Some exception or error message.
    Error,
    /// A failure of a known kind.
    Known,
    /// Memory ran out, which also surfaces as errors of every other kind.
    Memory,
    /// An assertion on the device, after which even allocations fail.
    DeviceFault,
};

struct FailureSign {
    TrialStatus status;
    SignWeight weight;
    /// A process does not go on after printing this, whatever exit status reaches us.
    bool isFatal = false;
};

/// What a log line shows of a failure. Advice and warnings that merely mention one show nothing.
std::optional<FailureSign> failureSignIn(std::string_view line);

} // namespace shardtune
