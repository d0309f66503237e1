#pragma once

#include "ui/common/chart_axis.h"
#include "ui/common/theme.h"

#include <QChartView>

#include <optional>
#include <variant>

class QLineSeries;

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

/// A line and scatter chart with round ticks and tooltips.
class Chart : public QChartView {
public:
    explicit Chart(const QString& name, Scale xScale = Scale::Linear, Scale yScale = Scale::Linear);

    void setPlot(Plot plot);
    const Plot& plot() const { return m_plot; }

protected:
    void drawForeground(QPainter* painter, const QRectF& area) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void redraw();
    void updateAxes();
    void updateSeries(QLineSeries& series, const Curve& curve);
    QPointF positionOf(QPointF value) const;
    bool isEmpty() const;

    Plot m_plot;
    ChartAxis m_x;
    ChartAxis m_y;
    std::vector<QLineSeries*> m_series;
};

} // namespace shardtune::ui
