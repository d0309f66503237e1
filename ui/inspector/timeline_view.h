#pragma once

#include "engine/cost/simulation.h"
#include "ui/common/drawing.h"

namespace shardtune::ui {

/// A simulated step: each pipeline stage's passes along time. It zooms and pans as a Chart does.
class TimelineView : public Drawing {
public:
    TimelineView();

    void setTimeline(Timeline timeline);
    void setProblem(const QString& problem);

protected:
    void paint(QPainter& painter) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void paintTicks(QPainter& painter, double top, double bottom) const;
    double xOf(double seconds) const;
    double secondsAt(double x) const;
    void zoomBy(double factor, double centre);
    void showStretch(double from, double length);

    Timeline m_timeline;
    int m_stages = 0;
    QString m_problem;
    double m_from = 0;
    double m_length = 1;
    double m_dragStart = 0;
};

} // namespace shardtune::ui
