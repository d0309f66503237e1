#pragma once

#include <optional>
#include <span>

namespace shardtune {

struct MetricSummary {
    /// The median of the readings after warm-up, which one slow step does not move.
    double value = 0;
    /// Their robust standard deviation. Unknown for a single reading.
    std::optional<double> spread;
    int count = 0;
    int warmUp = 0;

    /// The standard error of the value, as a fraction of it. 0 where the spread is unknown.
    double relativeError() const;
};

/// Warm-up is the first fifth of the readings, at least one, and then whatever still differs clearly from the
/// second half, up to half of them. There must be a reading.
std::size_t countWarmUp(std::span<const double> readings);

/// Of the readings after the warm-up. Nothing for no readings.
std::optional<MetricSummary> summariseReadings(std::span<const double> readings);

} // namespace shardtune
