#pragma once

#include "ui/common/theme.h"

#include <QList>
#include <QPointF>
#include <QStringList>

#include <variant>
#include <vector>

namespace shardtune::ui {

struct Curve {
    enum class Look { Line, FaintLine, DashedLine, Dots, LineWithDots, Rings };

    QString name;
    /// An index for seriesColour(), or a tone.
    std::variant<int, Tone> colour = 0;
    Look look = Look::Line;
    QList<QPointF> points;
    /// For the tooltip, one for each point. May be empty.
    QStringList notes;
    bool inLegend = true;
};

struct Plot {
    QString xTitle;
    QString yTitle;
    bool wholeX = false;
    std::vector<Curve> curves;
    /// Shown while no curve has a point.
    QString emptyText;
};

} // namespace shardtune::ui
