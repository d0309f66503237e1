#pragma once

#include "engine/history/run_history.h"

namespace shardtune {

/// How a search stood after one of its trials.
struct BestSoFar {
    int trials = 0;
    /// Of all trials so far, failed ones too. Unknown from the first whose duration is.
    std::optional<double> gpuHours;
    /// The leading strategy's mean so far, and the first trial of that strategy.
    double metric = 0;
    TrialKey leader;
    Strategy strategy;
};

/// A point for each ended trial, from the first that completed. As with the winner, a strategy leads only if it left
/// the wanted headroom and never ran out of memory. The curve falls where a repeat shows that a launch was lucky.
std::vector<BestSoFar> bestSoFar(const RunHistory& history);

/// What the trials that have ended took, and with `now` those that still run too. Unknown if the duration of one is.
std::optional<double> gpuHoursOf(std::span<const TrialRecord> trials, std::optional<double> now = std::nullopt);

} // namespace shardtune
