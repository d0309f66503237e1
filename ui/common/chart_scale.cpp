#include "ui/common/chart_scale.h"

#include <algorithm>
#include <cmath>

namespace shardtune::ui {

AxisScale roundScale(double low, double high, int steps, double leastStep)
{
    if (high <= low) {
        high = low + 1;
    }
    const double rough = std::max((high - low) / std::max(steps, 1), leastStep);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    double step = 10 * power;
    for (const double factor : {5, 2, 1}) {
        if (factor * power >= rough) {
            step = factor * power;
        }
    }
    return {std::floor(low / step) * step, std::ceil(high / step) * step, step,
            std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)))};
}

QList<QPointF> thinned(const QList<QPointF>& points, int buckets)
{
    if (points.size() <= 2 * buckets) {
        return points;
    }
    QList<QPointF> kept = {points.first()};
    for (qsizetype bucket = 0; bucket < buckets; ++bucket) {
        const auto begin = points.begin() + bucket * points.size() / buckets;
        const auto end = points.begin() + (bucket + 1) * points.size() / buckets;
        const auto [lowest, highest] = std::ranges::minmax_element(begin, end, {}, &QPointF::y);
        kept << *std::min(lowest, highest) << *std::max(lowest, highest);
    }
    return kept << points.last();
}

} // namespace shardtune::ui
