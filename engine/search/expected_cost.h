#pragma once

#include "engine/search/outlook.h"

namespace shardtune {

/// What a run is likely to take. It is a guide to its order of size, and rests on assumptions.
struct ExpectedCost {
    std::int64_t trials = 0;
    double seconds = 0;
    double gpuHours = 0;
    /// Nothing says how long a trial lasts, so each is counted at its time limit.
    bool isUpperBound = false;
    /// How it was reckoned, as a sentence.
    std::string basis;
};

/// `outlook` is null where there are no predictions. The config's own limits bound the result.
ExpectedCost expectedCostOf(const Config& config, std::int64_t candidates, const Outlook* outlook);

} // namespace shardtune
