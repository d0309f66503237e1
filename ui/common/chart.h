#pragma once

#include "ui/common/chart_axis.h"
#include "ui/common/plot.h"

#include <QChartView>

#include <optional>

class QLineSeries;

namespace shardtune::ui {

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
