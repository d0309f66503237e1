#include "ui/common/bar_chart.h"

#include <QPainter>

#include <algorithm>

namespace shardtune::ui {
namespace {

constexpr int kLeastBarPitch = 17;
constexpr double kMostBarPitch = 26;

double lengthOf(const Bars::Bar& bar)
{
    double length = 0;
    for (const Bars::Segment& segment : bar.segments) {
        length += segment.length;
    }
    return length;
}

} // namespace

BarChart::BarChart(const QString& name) : Drawing(name) {}

void BarChart::setBars(Bars bars)
{
    constexpr int kLegendRoom = 52;
    m_bars = std::move(bars);
    setMinimumHeight(kLegendRoom + kLeastBarPitch * static_cast<int>(m_bars.bars.size()));
    update();
}

std::vector<LegendEntry> BarChart::legend() const
{
    std::vector<LegendEntry> entries;
    for (const Bars::Bar& bar : m_bars.bars) {
        for (const Bars::Segment& segment : bar.segments) {
            if (!segment.name.isEmpty() && std::ranges::count(entries, segment.name, &LegendEntry::name) == 0) {
                entries.push_back({segment.name, segment.colour});
            }
        }
    }
    if (m_bars.limit) {
        entries.push_back({m_bars.limitName, &Theme::text, Curve::Look::DashedLine});
    }
    return entries;
}

void BarChart::paint(QPainter& painter)
{
    if (m_bars.bars.empty()) {
        paintEmpty(painter, m_bars.emptyText);
        return;
    }
    const QFontMetrics metrics = painter.fontMetrics();
    int labelRoom = 0;
    int figureRoom = 0;
    double longest = m_bars.limit.value_or(0);
    for (const Bars::Bar& bar : m_bars.bars) {
        labelRoom = std::clamp(metrics.horizontalAdvance(bar.label) + 2 * kGap, labelRoom, width() / 2);
        figureRoom = std::max(figureRoom, metrics.horizontalAdvance(bar.figure) + 2 * kGap);
        longest = std::max(longest, lengthOf(bar));
    }
    const double top = paintLegend(painter, legend(), width());
    const double pitch = std::min(kMostBarPitch, (height() - top) / static_cast<double>(m_bars.bars.size()));
    const double scale = longest > 0 ? (width() - labelRoom - figureRoom) / longest : 0;

    QRectF row(kGap / 2.0, top, width() - kGap, pitch);
    for (const Bars::Bar& bar : m_bars.bars) {
        painter.setPen(theme().muted);
        painter.drawText(row, Qt::AlignVCenter, metrics.elidedText(bar.label, Qt::ElideRight, labelRoom - kGap));
        painter.setPen(theme().text);
        painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, bar.figure);
        double left = labelRoom;
        for (const Bars::Segment& segment : bar.segments) {
            const QRectF area(left, row.top() + 3, segment.length * scale, pitch - 6);
            // A hairline between segments keeps them apart for readers who cannot tell the hues.
            painter.fillRect(area.adjusted(0, 0, area.width() > 3 ? -1 : 0, 0), colourOf(segment.colour));
            addPart({area, segment.toolTip});
            left = area.right();
        }
        row.translate(0, pitch);
    }
    if (m_bars.limit) {
        const double x = labelRoom + *m_bars.limit * scale;
        painter.setPen(QPen(theme().text, 1, Qt::DashLine));
        painter.drawLine(QPointF(x, top), QPointF(x, row.top()));
    }
}

} // namespace shardtune::ui
