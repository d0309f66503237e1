#include "ui/common/chart.h"

#include "ui/common/chart_scale.h"
#include "ui/common/qt_text.h"

#include <QGraphicsLayout>
#include <QLegendMarker>
#include <QLineSeries>
#include <QLocale>
#include <QToolTip>
#include <QValueAxis>

#include <algorithm>
#include <cmath>

namespace shardtune::ui {
namespace {

QColor colourOf(const Curve& curve)
{
    const int* index = std::get_if<int>(&curve.colour);
    return index != nullptr ? seriesColour(*index) : theme().*std::get<Tone>(curve.colour);
}

QFont smallFont(QFont font)
{
    font.setPixelSize(11);
    font.setBold(false);
    return font;
}

bool isDrawnAsLine(const Curve& curve)
{
    return curve.look != Curve::Look::Dots && curve.look != Curve::Look::Rings;
}

} // namespace

Chart::Chart(const QString& name, Scale xScale, Scale yScale) : m_x(xScale), m_y(yScale)
{
    setObjectName(name);
    setAccessibleName(name);
    setRenderHint(QPainter::Antialiasing);
    setViewportUpdateMode(FullViewportUpdate);
    setMinimumSize(220, 140);
    QChart& canvas = *chart();
    canvas.addAxis(m_x.axis(), Qt::AlignBottom);
    canvas.addAxis(m_y.axis(), Qt::AlignLeft);
    canvas.setBackgroundVisible(false);
    canvas.setMargins({0, 0, kGap, 0});
    canvas.layout()->setContentsMargins(0, 0, 0, 0);
    canvas.setLocale(QLocale(QLocale::English, QLocale::UnitedStates));
    canvas.setLocalizeNumbers(true);
    canvas.legend()->layout()->setContentsMargins(0, 0, 0, 0);
    canvas.legend()->setMarkerShape(QLegend::MarkerShapeCircle);
    m_x.axis()->setGridLineVisible(false);
    redraw();
}

void Chart::setPlot(Plot plot)
{
    m_plot = std::move(plot);
    redraw();
}

bool Chart::isEmpty() const
{
    return std::ranges::all_of(m_plot.curves, [](const Curve& curve) { return curve.points.isEmpty(); });
}

void Chart::redraw()
{
    setBackgroundBrush(theme().surface);
    chart()->setVisible(!isEmpty());
    chart()->legend()->setLabelColor(theme().muted);
    chart()->legend()->setFont(smallFont(font()));
    while (m_series.size() > m_plot.curves.size()) {
        chart()->removeSeries(m_series.back());
        delete m_series.back();
        m_series.pop_back();
    }
    while (m_series.size() < m_plot.curves.size()) {
        QLineSeries* series = m_series.emplace_back(new QLineSeries);
        chart()->addSeries(series);
        series->attachAxis(m_x.axis());
        series->attachAxis(m_y.axis());
    }
    updateAxes();
    for (std::size_t index = 0; index < m_series.size(); ++index) {
        updateSeries(*m_series[index], m_plot.curves[index]);
    }
    viewport()->update();
}

void Chart::updateAxes()
{
    QPolygonF all;
    for (const Curve& curve : m_plot.curves) {
        all += curve.points;
    }
    const QRectF extent = all.isEmpty() ? QRectF(1, 1, 0, 0) : all.boundingRect();
    constexpr double kHeadroom = 1.04;
    m_x.style(m_plot.xTitle, smallFont(font()));
    m_y.style(m_plot.yTitle, smallFont(font()));
    m_x.fit(extent.left(), extent.right(), width() / 64, m_plot.wholeX);
    m_y.fit(extent.top(), extent.bottom() * kHeadroom, std::max(3, height() / 40), false);
}

void Chart::updateSeries(QLineSeries& series, const Curve& curve)
{
    const bool thin = curve.look == Curve::Look::FaintLine || curve.look == Curve::Look::DashedLine;
    series.setPen(QPen(colourOf(curve), thin ? 1.2 : 2,
                       curve.look == Curve::Look::DashedLine ? Qt::DashLine : Qt::SolidLine, Qt::RoundCap,
                       Qt::RoundJoin));
    series.setName(curve.name.toHtmlEscaped());
    // replace() is a thousand times quicker than append(). Dots are painted directly, for the same reason.
    QList<QPointF> points = isDrawnAsLine(curve) ? thinned(curve.points, std::max(width() / 2, 1)) : QList<QPointF>();
    for (QPointF& point : points) {
        point = {m_x.positionOf(point.x()), m_y.positionOf(point.y())};
    }
    if (points != series.points()) {
        series.replace(points);
    }
    for (QLegendMarker* marker : chart()->legend()->markers(&series)) {
        marker->setVisible(curve.inLegend);
        marker->setPen(QPen(Qt::transparent));
    }
}

QPointF Chart::positionOf(QPointF value) const
{
    const QRectF area = chart()->plotArea();
    return chart()->mapToScene(area.left() + area.width() * m_x.fractionOf(value.x()),
                               area.bottom() - area.height() * m_y.fractionOf(value.y()));
}

void Chart::drawForeground(QPainter* painter, const QRectF&)
{
    if (isEmpty()) {
        painter->setPen(theme().muted);
        painter->drawText(sceneRect(), Qt::AlignCenter | Qt::TextWordWrap, m_plot.emptyText);
    }
    for (const Curve& curve : m_plot.curves) {
        const bool roomForDots = curve.look == Curve::Look::LineWithDots && curve.points.size() * 10 < width();
        if (isDrawnAsLine(curve) && !roomForDots && curve.points.size() != 1) {
            continue;
        }
        const bool rings = curve.look == Curve::Look::Rings;
        painter->setPen(rings ? QPen(colourOf(curve), 1.5) : QPen(theme().surface, 1));
        painter->setBrush(rings ? QBrush() : colourOf(curve));
        const double radius = rings ? 7 : 3.5;
        for (const QPointF& point : curve.points) {
            painter->drawEllipse(positionOf(point), radius, radius);
        }
    }
}

void Chart::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF mouse = mapToScene(event->pos());
    double nearest = 3 * kGap;
    QString tip;
    for (const Curve& curve : m_plot.curves) {
        for (qsizetype index = 0; index < curve.points.size(); ++index) {
            const QPointF point = curve.points[index];
            const double distance = QLineF(mouse, positionOf(point)).length();
            if (distance > nearest) {
                continue;
            }
            nearest = distance;
            tip = QString("%1\n%2 %3\n%4: %5")
                      .arg(curve.notes.value(index, curve.name), m_y.textOf(point.y()), m_plot.yTitle, m_plot.xTitle,
                           m_x.textOf(point.x()));
        }
    }
    QToolTip::showText(event->globalPosition().toPoint(), plainToolTip(tip), this);
}

void Chart::changeEvent(QEvent* event)
{
    QChartView::changeEvent(event);
    if (event->type() == QEvent::StyleChange) {
        redraw();
    }
}

void Chart::resizeEvent(QResizeEvent* event)
{
    QChartView::resizeEvent(event);
    redraw();
}

} // namespace shardtune::ui
