#include "engine/core/statistics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

namespace shardtune {

double quantile(std::span<const double> values, double fraction)
{
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    const std::size_t above = std::min(below + 1, sorted.size() - 1);
    return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

double median(std::span<const double> values)
{
    return quantile(values, 0.5);
}

double robustSpread(std::span<const double> values)
{
    constexpr double kNormalScale = 1.4826;
    const double centre = median(values);
    std::vector<double> deviations;
    for (const double value : values) {
        deviations.push_back(std::abs(value - centre));
    }
    return kNormalScale * median(deviations);
}

double normalChanceBelow(double z)
{
    return std::erfc(-z / std::numbers::sqrt2) / 2;
}

double normalDensity(double z)
{
    return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

} // namespace shardtune
