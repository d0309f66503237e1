#include "ui/common/chart.h"

#include "engine/core/units.h"
#include "ui/common/chart_scale.h"
#include "ui/common/qt_text.h"

#include <QGraphicsLayout>
#include <QLegendMarker>
#include <QLineSeries>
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

void styleAxis(QValueAxis& axis, const QString& title, const AxisScale& scale, const QFont& font)
{
    axis.setLabelsFont(font);
    axis.setTitleFont(font);
    axis.setLabelsColor(theme().muted);
    axis.setTitleBrush(theme().muted);
    axis.setGridLineColor(theme().border);
    axis.setLineVisible(false);
    axis.setTruncateLabels(false);
    axis.setTitleText(title.toHtmlEscaped());
    axis.setLabelFormat(QString("%.%1f").arg(scale.decimals));
    // A fixed count, since ticks at an interval are laid out for the old range first, in their millions if it was wide.
    axis.setRange(scale.low, scale.high);
    axis.setTickCount(static_cast<int>(std::lround((scale.high - scale.low) / scale.step)) + 1);
}

} // namespace

Chart::Chart(const QString& name) : m_xAxis(new QValueAxis), m_yAxis(new QValueAxis)
{
    setObjectName(name);
    setAccessibleName(name);
    setRenderHint(QPainter::Antialiasing);
    setViewportUpdateMode(FullViewportUpdate);
    setMinimumSize(220, 140);
    QChart& canvas = *chart();
    canvas.addAxis(m_xAxis, Qt::AlignBottom);
    canvas.addAxis(m_yAxis, Qt::AlignLeft);
    canvas.setBackgroundVisible(false);
    canvas.setMargins({0, 0, kGap, 0});
    canvas.layout()->setContentsMargins(0, 0, 0, 0);
    canvas.setLocale(QLocale(QLocale::English, QLocale::UnitedStates));
    canvas.setLocalizeNumbers(true);
    canvas.legend()->layout()->setContentsMargins(0, 0, 0, 0);
    canvas.legend()->setMarkerShape(QLegend::MarkerShapeCircle);
    m_xAxis->setGridLineVisible(false);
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
        series->attachAxis(m_xAxis);
        series->attachAxis(m_yAxis);
    }
    updateAxes();
    for (std::size_t index = 0; index < m_series.size(); ++index) {
        updateSeries(*m_series[index], m_plot.curves[index]);
    }
    viewport()->update();
}

void Chart::updateAxes()
{
    QRectF extent;
    for (const Curve& curve : m_plot.curves) {
        for (const QPointF& point : curve.points) {
            extent.setCoords(std::min(extent.left(), point.x()), std::min(extent.top(), point.y()),
                             std::max(extent.right(), point.x()), std::max(extent.bottom(), point.y()));
        }
    }
    constexpr double kHeadroom = 1.04;
    styleAxis(*m_xAxis, m_plot.xTitle, roundScale(extent.left(), extent.right(), width() / 64, m_plot.wholeX ? 1 : 0),
              smallFont(font()));
    styleAxis(*m_yAxis, m_plot.yTitle,
              roundScale(extent.top(), extent.bottom() * kHeadroom, std::max(3, height() / 40)), smallFont(font()));
}

void Chart::updateSeries(QLineSeries& series, const Curve& curve)
{
    const bool thin = curve.look == Curve::Look::FaintLine || curve.look == Curve::Look::DashedLine;
    series.setPen(QPen(colourOf(curve), thin ? 1.2 : 2,
                       curve.look == Curve::Look::DashedLine ? Qt::DashLine : Qt::SolidLine, Qt::RoundCap,
                       Qt::RoundJoin));
    series.setName(curve.name.toHtmlEscaped());
    // replace() is a thousand times quicker than append(). Dots are painted directly, for the same reason.
    const QList<QPointF> points =
        curve.look == Curve::Look::Dots ? QList<QPointF>() : thinned(curve.points, std::max(width() / 2, 1));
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
    const auto fraction = [](double along, const QValueAxis& axis) {
        return (along - axis.min()) / (axis.max() - axis.min());
    };
    return chart()->mapToScene(area.left() + area.width() * fraction(value.x(), *m_xAxis),
                               area.bottom() - area.height() * fraction(value.y(), *m_yAxis));
}

void Chart::drawForeground(QPainter* painter, const QRectF&)
{
    if (isEmpty()) {
        painter->setPen(theme().muted);
        painter->drawText(sceneRect(), Qt::AlignCenter | Qt::TextWordWrap, m_plot.emptyText);
    }
    painter->setPen(QPen(theme().surface, 1));
    for (const Curve& curve : m_plot.curves) {
        const bool roomForDots = curve.look == Curve::Look::LineWithDots && curve.points.size() * 10 < width();
        if (curve.look != Curve::Look::Dots && !roomForDots && curve.points.size() != 1) {
            continue;
        }
        painter->setBrush(colourOf(curve));
        const double radius = curve.look == Curve::Look::Dots ? 4.5 : 3.5;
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
                      .arg(curve.notes.value(index, curve.name), qt(formatFigure(point.y())), m_plot.yTitle,
                           m_plot.xTitle, m_plot.wholeX ? QString::number(point.x()) : qt(formatFigure(point.x())));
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
