#include "engine/trial/log/metric_summary.h"

#include "engine/core/statistics.h"

#include <algorithm>
#include <cmath>

namespace shardtune {

std::size_t countWarmUp(std::span<const double> readings)
{
    const std::size_t half = readings.size() / 2;
    const double settled = median(readings.subspan(half));
    const double tolerance = std::max(3 * robustSpread(readings.subspan(half)), 0.05 * std::abs(settled));
    std::size_t count = std::min(half, std::max<std::size_t>(1, readings.size() / 5));
    while (count < half && std::abs(readings[count] - settled) > tolerance) {
        ++count;
    }
    return count;
}

double MetricSummary::relativeError() const
{
    // A median is this much less certain than a mean.
    constexpr double kMedianFactor = 1.253;
    return value == 0 ? 0 : kMedianFactor * spread.value_or(0) / std::sqrt(count) / std::abs(value);
}

std::optional<MetricSummary> summariseReadings(std::span<const double> readings)
{
    if (readings.empty()) {
        return std::nullopt;
    }
    const std::size_t warmUp = countWarmUp(readings);
    const std::span<const double> steady = readings.subspan(warmUp);
    return MetricSummary{.value = median(steady),
                         .spread = steady.size() > 1 ? std::optional(robustSpread(steady)) : std::nullopt,
                         .count = static_cast<int>(steady.size()),
                         .warmUp = static_cast<int>(warmUp)};
}

} // namespace shardtune
