#include "engine/search/knowledge_gradient.h"

#include "engine/base/statistics.h"

#include <algorithm>
#include <cmath>

namespace shardtune {

double expectedLead(double lead, double deviation)
{
    const double z = lead / deviation;
    // Below this z the closed form is lost in rounding, so a power-law tail takes over.
    constexpr double kFarBehind = -5;
    const auto exact = [](double at) { return at * normalChanceBelow(at) + normalDensity(at); };
    if (z >= kFarBehind) {
        return deviation * exact(z);
    }
    static const double atTheJoint = exact(kFarBehind);
    const double square = kFarBehind * kFarBehind / (z * z);
    return deviation * atTheJoint * square * square * square * square;
}

double expectedRise(std::span<MovingEstimate> estimates)
{
    // Each estimate is a line over z. Only those on the upper envelope can become the highest.
    std::ranges::sort(estimates, {}, &MovingEstimate::slope);
    const auto crossing = [](const MovingEstimate& flatter, const MovingEstimate& steeper) {
        return (flatter.value - steeper.value) / (steeper.slope - flatter.slope);
    };
    std::size_t count = 0;
    for (const MovingEstimate line : estimates) {
        if (count > 0 && line.slope == estimates[count - 1].slope) {
            if (line.value <= estimates[count - 1].value) {
                continue;
            }
            --count;
        }
        while (count > 1 &&
               crossing(estimates[count - 1], line) <= crossing(estimates[count - 2], estimates[count - 1])) {
            --count;
        }
        estimates[count++] = line;
    }

    double rise = 0;
    for (std::size_t index = 1; index < count; ++index) {
        const MovingEstimate& flatter = estimates[index - 1];
        const MovingEstimate& steeper = estimates[index];
        rise += expectedLead(-std::abs(steeper.value - flatter.value), steeper.slope - flatter.slope);
    }
    return rise;
}

} // namespace shardtune
