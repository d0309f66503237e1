#pragma once

#include <QList>
#include <QPointF>

namespace shardtune::ui {

struct AxisScale {
    double low = 0;
    double high = 1;
    double step = 1;
    int decimals = 0;
};

/// A range that covers `low` to `high` in about `steps` steps of 1, 2 or 5 times a power of ten.
AxisScale roundScale(double low, double high, int steps, double leastStep = 0);

/// The indexes of at most about twice `buckets` points, of those from `low` to `high` and one beyond each end.
/// Each stretch keeps its lowest and highest, so no peak is lost. The points must be in order of x.
std::vector<qsizetype> thinned(const QList<QPointF>& points, int buckets, double low, double high);

} // namespace shardtune::ui
