#pragma once

#include "engine/history/run_groups.h"

namespace shardtune {

struct FrontPoint {
    /// Its peak memory is known.
    StrategyResult result;
    /// No other strategy of its own run, or of any run of the group, is both faster and leaner.
    bool isOnFrontOfRun = false;
    bool isOnFrontOfAll = false;
};

/// A point for each strategy of each run whose speed and memory were measured, the leanest first.
std::vector<FrontPoint> speedMemoryFront(const RunGroup& group);

} // namespace shardtune
