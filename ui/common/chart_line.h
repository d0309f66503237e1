#pragma once

#include "ui/common/plot.h"

#include <QPolygonF>

class QPainter;

namespace shardtune::ui {

/// Paints a curve's line through `positions`, which are in pixels, as far as it lies within `area`.
/// A QLineSeries would outline it after every change of the points or the axes, which stalls a live chart.
void paintLine(QPainter& painter, const Curve& curve, const QPolygonF& positions, const QRectF& area);

} // namespace shardtune::ui
