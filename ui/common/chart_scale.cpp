#include "ui/common/chart_scale.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shardtune::ui {
namespace {

/// The places of the lowest and the highest point. Quicker than the standard algorithms, which read the extreme again
/// for each comparison.
std::pair<qsizetype, qsizetype> extremesOf(const QList<QPointF>& points, qsizetype from, qsizetype to)
{
    qsizetype lowest = from;
    qsizetype highest = from;
    double least = points[from].y();
    double most = least;
    for (qsizetype index = from + 1; index < to; ++index) {
        if (const double height = points[index].y(); height < least) {
            least = height;
            lowest = index;
        } else if (height > most) {
            most = height;
            highest = index;
        }
    }
    return {lowest, highest};
}

} // namespace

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

std::vector<qsizetype> thinned(const QList<QPointF>& points, int buckets, double low, double high)
{
    auto first = std::ranges::lower_bound(points, low, {}, &QPointF::x);
    auto end = std::ranges::upper_bound(points, high, {}, &QPointF::x);
    first -= first != points.begin() ? 1 : 0;
    end += end != points.end() ? 1 : 0;
    const qsizetype start = first - points.begin();
    const qsizetype count = end - first;
    if (count <= 2 * buckets) {
        std::vector<qsizetype> all(std::max<qsizetype>(count, 0));
        std::iota(all.begin(), all.end(), start);
        return all;
    }
    std::vector<qsizetype> kept = {start};
    for (qsizetype bucket = 0; bucket < buckets; ++bucket) {
        const auto [lowest, highest] =
            extremesOf(points, start + bucket * count / buckets, start + (bucket + 1) * count / buckets);
        kept.push_back(std::min(lowest, highest));
        kept.push_back(std::max(lowest, highest));
    }
    kept.push_back(end - 1 - points.begin());
    return kept;
}

} // namespace shardtune::ui
