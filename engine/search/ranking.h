#pragma once

#include "engine/core/metric.h"
#include "engine/core/strategy.h"

#include <optional>
#include <span>
#include <vector>

namespace shardtune {

/// A trial that completed.
struct LaunchResult {
    int trial = 0;
    Strategy strategy;
    double metric = 0;
    /// From step to step, as a fraction of the metric.
    double metricError = 0;
    std::optional<double> peakMemoryMib;
};

/// A strategy with all its launches.
struct Contender {
    Strategy strategy;
    int launches = 0;
    /// The mean of the launches, and the trial that is nearest to it.
    double metric = 0;
    int typicalTrial = 0;
    /// The largest of the launches'.
    double metricError = 0;
    double peakMemoryMib = 0;
    bool leavesHeadroom = true;
};

struct Ranking {
    /// The best first. Those that leave the wanted headroom come before all others, which go by their memory.
    std::vector<Contender> contenders;
    /// The relative standard deviation between launches of one strategy, if any was launched twice.
    std::optional<double> launchSpread;
    /// The number of launches from which that is known, beyond each strategy's first.
    int repeats = 0;

    /// Whether the leader's lead over that contender is within the noise between launches, at 95% confidence.
    bool isWithinNoise(const Contender& other) const;
};

Ranking rankLaunches(std::span<const LaunchResult> launches, const Metric& metric,
                     std::optional<double> allowedMemoryMib);

} // namespace shardtune
