#include "ui/common/chart_mark.h"

#include <QPaintEngine>
#include <QPainter>

namespace shardtune::ui {
namespace {

constexpr double kDotRadius = 3.5;
constexpr int kStampSide = 18;
constexpr QPointF kStampCentre(kStampSide / 2.0, kStampSide / 2.0);
constexpr qsizetype kCrowd = 200;

} // namespace

ChartMark::ChartMark(QPainter& painter, const Curve& curve)
    : m_painter(painter), m_look(curve.look), m_colour(colourOf(curve.colour))
{
    if (curve.points.size() >= kCrowd && painter.paintEngine()->type() == QPaintEngine::Raster) {
        const double pixelRatio = painter.paintEngine()->paintDevice()->devicePixelRatio();
        m_stamp = QImage(QSize(kStampSide, kStampSide) * pixelRatio, QImage::Format_ARGB32_Premultiplied);
        m_stamp.setDevicePixelRatio(pixelRatio);
        m_stamp.fill(Qt::transparent);
        QPainter onStamp(&m_stamp);
        onStamp.setRenderHint(QPainter::Antialiasing);
        draw(onStamp, kStampCentre);
    }
}

void ChartMark::paintAt(QPointF centre) const
{
    if (m_stamp.isNull()) {
        draw(m_painter, centre);
    } else {
        m_painter.drawImage((centre - kStampCentre).toPoint(), m_stamp);
    }
}

void ChartMark::draw(QPainter& painter, QPointF centre) const
{
    const bool isOutline = m_look == Curve::Look::Rings || m_look == Curve::Look::Crosses;
    painter.setPen(isOutline ? QPen(m_colour, 1.8) : QPen(theme().surface, 1));
    painter.setBrush(isOutline ? QBrush() : m_colour);
    if (m_look == Curve::Look::Crosses) {
        painter.drawLine(centre - QPointF(5, 5), centre + QPointF(5, 5));
        painter.drawLine(centre - QPointF(5, -5), centre + QPointF(5, -5));
    } else {
        const double radius = isOutline ? kRingRadius : kDotRadius;
        painter.drawEllipse(centre, radius, radius);
    }
}

} // namespace shardtune::ui
