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

/// What a line means for a job whose exit status says nothing.
enum class Harm {
    Passing,
    /// The job has failed, unless training goes on after it.
    Fatal,
    /// It has failed even then: the steps that follow are restarted, shrunk or worthless.
    Lasting,
};

struct FailureSign {
    TrialStatus status;
    SignWeight weight;
    Harm harm = Harm::Passing;
};

/// What a log line shows of a failure. Advice and warnings that merely mention one show nothing.
std::optional<FailureSign> failureSignIn(std::string_view line);

} // namespace shardtune
