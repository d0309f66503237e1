#include "ui/common/legend.h"

#include <QPainter>

namespace shardtune::ui {
namespace {

constexpr double kLegendLine = 16;
constexpr double kSwatchRoom = 16;

std::vector<QRectF> placesOf(const std::vector<LegendEntry>& entries, double width)
{
    const QFontMetrics metrics(smallFont());
    std::vector<QRectF> places;
    QPointF corner(kGap / 2.0, 0);
    for (const LegendEntry& entry : entries) {
        const double length = kSwatchRoom + metrics.horizontalAdvance(entry.name) + kGap;
        if (corner.x() + length > width && !places.empty()) {
            corner = {kGap / 2.0, corner.y() + kLegendLine};
        }
        places.emplace_back(corner, QSizeF(length, kLegendLine));
        corner.rx() += length;
    }
    return places;
}

void paintSwatch(QPainter& painter, const LegendEntry& entry, QPointF centre)
{
    const QColor colour = colourOf(entry.colour);
    const QRectF box(centre - QPointF(4, 4), QSizeF(8, 8));
    painter.setPen(QPen(colour, 1.5));
    painter.setBrush(entry.look == Curve::Look::Rings ? QBrush() : colour);
    if (!entry.look) {
        painter.fillRect(box, colour);
    } else if (entry.look == Curve::Look::Crosses) {
        painter.drawLine(box.topLeft(), box.bottomRight());
        painter.drawLine(box.topRight(), box.bottomLeft());
    } else if (entry.look == Curve::Look::DashedLine) {
        painter.drawLine(centre - QPointF(5, 0), centre - QPointF(2, 0));
        painter.drawLine(centre + QPointF(2, 0), centre + QPointF(5, 0));
    } else {
        painter.drawEllipse(centre, 3, 3);
    }
}

} // namespace

double legendHeight(const std::vector<LegendEntry>& entries, double width)
{
    return entries.empty() ? 0 : placesOf(entries, width).back().bottom() + kGap / 2.0;
}

double paintLegend(QPainter& painter, const std::vector<LegendEntry>& entries, double width)
{
    painter.save();
    painter.setFont(smallFont());
    const std::vector<QRectF> places = placesOf(entries, width);
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const QRectF& place = places[index];
        paintSwatch(painter, entries[index], {place.left() + kSwatchRoom / 2 - 1, place.center().y()});
        painter.setPen(theme().muted);
        painter.drawText(place.adjusted(kSwatchRoom, 0, 0, 0), Qt::AlignVCenter, entries[index].name);
    }
    painter.restore();
    return legendHeight(entries, width);
}

} // namespace shardtune::ui
