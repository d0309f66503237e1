#pragma once

#include "engine/base/metric.h"
#include "engine/plan/strategy.h"
#include "engine/search/strategy_estimate.h"

#include <optional>
#include <span>
#include <vector>

namespace shardtune {

/// A trial that completed.
struct LaunchResult {
    int trial = 0;
    Strategy strategy;
    double metric = 0;
    /// The standard error from step-to-step noise, as a fraction of the metric.
    double metricError = 0;
    std::optional<double> peakMemoryMib;
};

/// A strategy with all its launches.
struct Contender {
    Strategy strategy;
    int launches = 0;
    /// The mean of the launches.
    double metric = 0;
    /// The search's estimate, if it made one.
    std::optional<StrategyEstimate> estimate;
    /// What it is ranked by: the estimated metric, or else the mean. The typical trial is the one nearest to that.
    double figure = 0;
    int typicalTrial = 0;
    int firstTrial = 0;
    /// These two are the largest over the launches.
    double metricError = 0;
    double peakMemoryMib = 0;
    bool leavesHeadroom = true;
};

struct Ranking {
    /// Best first. Those without the wanted memory headroom come last, ordered by peak memory.
    std::vector<Contender> contenders;
    /// The relative standard deviation between launches of one strategy, if any was launched twice.
    std::optional<double> launchSpread;
    /// The degrees of freedom of `launchSpread`: the launches beyond each strategy's first.
    int repeats = 0;

    /// Whether `other` may truly be the faster, at 95% confidence: by the estimates, or else by the noise between
    /// launches.
    bool isWithinNoise(const Contender& other) const;
};

Ranking rankLaunches(std::span<const LaunchResult> launches, const Metric& metric,
                     std::optional<double> allowedMemoryMib, std::span<const StrategyEstimate> estimates = {});

} // namespace shardtune
