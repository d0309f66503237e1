#pragma once

#include "ui/common/drawing.h"

#include <map>
#include <set>

namespace shardtune::ui {

struct Coordinate {
    QString title;
    /// From 0 at the bottom to 1 at the top.
    std::vector<std::pair<double, QString>> ticks;
};

struct Polyline {
    Pick pick;
    /// An index for seriesColour().
    int colour = 0;
    QString note;
    /// On each axis, from 0 to 1.
    std::vector<double> places;
};

struct Polylines {
    std::vector<Coordinate> axes;
    std::vector<Polyline> lines;
};

/// A line for each trial across an axis for each setting and result. Dragging along an axis keeps only the lines that
/// pass there. So do the arrow keys: left and right choose the axis, up and down a tick, and Shift widens the choice.
class ParallelCoordinates : public Drawing {
    Q_OBJECT

public:
    ParallelCoordinates();

    /// Brushes stay as long as the axes do.
    void setLines(Polylines lines);
    void setSelected(std::optional<Pick> pick);
    /// Nothing while no axis is brushed.
    std::optional<std::set<Pick>> brushed() const;
    QPointF positionOf(int axis, double place) const;
    const Polylines& lines() const { return m_lines; }

signals:
    void brushChanged();
    void picked(shardtune::ui::Pick pick);
    void opened();

protected:
    void paint(QPainter& painter) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    QString toolTipAt(QPointF position) const override;

private:
    struct Brush {
        double from = 0;
        double to = 0;
    };

    bool passes(const Polyline& line) const;
    const Polyline* lineNear(QPointF position) const;
    double placeAt(double y) const;
    void paintLine(QPainter& painter, const Polyline& line, const QPen& pen) const;
    void paintAxis(QPainter& painter, int axis) const;
    void stepBrush(int direction, bool widens);
    void clearBrushes();

    Polylines m_lines;
    std::map<int, Brush> m_brushes;
    std::optional<Pick> m_selected;
    std::optional<int> m_dragged;
    int m_keyAxis = 0;
};

} // namespace shardtune::ui
