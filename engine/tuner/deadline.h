#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// When a search's budget runs out.
struct Deadline {
    /// On the steady clock.
    double time = 0;
    std::string reason;
};

/// The search holds all its GPUs throughout, so GPU-hours are a span of time too. A resumed one has spent some.
std::optional<Deadline> deadlineOf(const Config& config, int trialsAtOnce, double spentSeconds);

} // namespace shardtune
