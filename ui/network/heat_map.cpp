#include "ui/network/heat_map.h"

#include "engine/core/units.h"
#include "ui/common/qt_text.h"
#include "ui/common/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>
#include <cmath>

namespace shardtune::ui {
namespace {

constexpr double kLabelRoom = 28;

} // namespace

HeatMap::HeatMap(Figure figure) : m_figure(figure)
{
    setObjectName(figure == Figure::Bandwidth ? "Link bandwidth" : "Link latency");
    setAccessibleName(objectName());
    setMinimumSize(200, 140);
}

void HeatMap::setLinks(LinkMap map)
{
    m_map = std::move(map);
    update();
}

QRectF HeatMap::cellAt(int row, int column) const
{
    const QSizeF cell((width() - kLabelRoom - kGap) / m_map.ranks, (height() - kLabelRoom) / m_map.ranks);
    const double gap = cell.height() > 12 ? 1 : 0;
    return QRectF(QPointF(kLabelRoom + column * cell.width(), kLabelRoom + row * cell.height()), cell)
        .adjusted(gap, gap, -gap, -gap);
}

void HeatMap::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    QFont small = font();
    small.setPixelSize(12);
    painter.setFont(small);
    if (m_map.links.empty()) {
        painter.setPen(theme().muted);
        painter.drawText(rect(), Qt::AlignCenter, "No link measured yet");
        return;
    }
    paintRankNumbers(painter);
    const double highest =
        valueOf(std::ranges::max(m_map.links, {}, [this](const RankLink& link) { return valueOf(link); }));
    for (const RankLink& link : m_map.links) {
        paintLink(painter, link, highest);
    }
}

void HeatMap::paintRankNumbers(QPainter& painter) const
{
    const QRectF cell = cellAt(0, 0);
    const int every = static_cast<int>(std::ceil(std::max(24 / cell.width(), 14 / cell.height())));
    for (int rank = 0; rank < m_map.ranks; ++rank) {
        painter.fillRect(cellAt(rank, rank), theme().window);
        const bool isSlow = std::ranges::count(m_map.slowRanks, rank) > 0;
        if (rank % every != 0 && !isSlow) {
            continue;
        }
        const QPointF centre = cellAt(rank, rank).center();
        painter.setPen(isSlow ? theme().bad : theme().muted);
        for (const QPointF& place : {QPointF(centre.x(), kLabelRoom / 2), QPointF(kLabelRoom / 2, centre.y())}) {
            painter.drawText(QRectF(place - QPointF(kLabelRoom / 2, kGap), QSizeF(kLabelRoom, 2 * kGap)),
                             Qt::AlignCenter, QString::number(rank));
        }
    }
}

void HeatMap::paintLink(QPainter& painter, const RankLink& link, double highest) const
{
    // One hue from light to strong, which needs no colour vision, and stays light enough for the text.
    QColor shade = theme().accent;
    shade.setAlphaF(static_cast<float>(0.06 + 0.5 * valueOf(link) / highest));
    const QString text = (link.isSlow ? "! " : "") + qt(formatFigure(valueOf(link)));
    for (const QRectF& cell : {cellAt(link.firstRank, link.secondRank), cellAt(link.secondRank, link.firstRank)}) {
        painter.fillRect(cell, shade);
        if (link.isSlow) {
            painter.setPen(QPen(theme().bad, 2));
            painter.drawRect(cell.adjusted(1, 1, -1, -1));
        }
        painter.setPen(theme().text);
        if (painter.fontMetrics().horizontalAdvance(text) + 4 < cell.width() &&
            painter.fontMetrics().height() < cell.height()) {
            painter.drawText(cell, Qt::AlignCenter, text);
        }
    }
}

bool HeatMap::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto link = std::ranges::find_if(m_map.links, [&](const RankLink& each) {
        return cellAt(each.firstRank, each.secondRank).contains(help->pos()) ||
               cellAt(each.secondRank, each.firstRank).contains(help->pos());
    });
    const QString tip = link == m_map.links.end()
                            ? QString()
                            : QString("Ranks %1 and %2: %3 GB/s, %4 µs%5")
                                  .arg(link->firstRank)
                                  .arg(link->secondRank)
                                  .arg(qt(formatFigure(link->bandwidth)), qt(formatFigure(link->latency)),
                                       link->isSlow ? " (slow)" : "");
    QToolTip::showText(help->globalPos(), tip, this);
    return true;
}

} // namespace shardtune::ui
