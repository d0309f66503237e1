#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace shardtune {

struct Metric;
struct Step;

struct MetricSummary {
    /// What the mean time of the steady steps comes to, in the metric's unit.
    double value = 0;
    /// Their standard deviation, in that unit. Unknown for a single step.
    std::optional<double> spread;
    /// The steady steps, and the readings before them.
    int count = 0;
    int warmUp = 0;
    /// 0 if the steps settled. Otherwise the fraction by which their time was still rising, or if negative falling.
    double drift = 0;
    /// The index of the last step, and that at which the log said it would end. 0 where unknown.
    std::int64_t lastStep = 0;
    std::int64_t plannedSteps = 0;

    /// The standard error of the value, as a fraction of it. 0 where the spread is unknown.
    double relativeError() const;
};

/// Of the steps that have a time and did not skip the optimizer. Nothing if there is none.
std::optional<MetricSummary> summariseSteps(std::span<const Step> steps, const Metric& metric);

} // namespace shardtune
