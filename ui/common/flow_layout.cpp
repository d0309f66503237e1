#include "ui/common/flow_layout.h"

#include "ui/common/theme.h"

namespace shardtune::ui {

FlowLayout::FlowLayout(QWidget* parent) : QLayout(parent)
{
    setContentsMargins({});
}

FlowLayout::~FlowLayout()
{
    qDeleteAll(m_items);
}

QLayoutItem* FlowLayout::takeAt(int index)
{
    return index >= 0 && index < m_items.size() ? m_items.takeAt(index) : nullptr;
}

QList<QRect> FlowLayout::placesWithin(int width) const
{
    QList<QRect> places;
    QPoint next;
    for (const QLayoutItem* item : m_items) {
        const QSize size = item->isEmpty() ? QSize(0, 0) : item->sizeHint();
        if (!item->isEmpty() && next.x() > 0 && next.x() + size.width() > width) {
            next = {0, next.y() + size.height() + kGap / 2};
        }
        places.append({next, size});
        next.rx() += item->isEmpty() ? 0 : size.width() + kGap / 2;
    }
    return places;
}

int FlowLayout::heightForWidth(int width) const
{
    int height = 0;
    for (const QRect& place : placesWithin(width)) {
        height = std::max(height, place.y() + place.height());
    }
    return height + contentsMargins().top();
}

QSize FlowLayout::sizeHint() const
{
    return m_items.isEmpty() ? QSize(0, 0) : m_items.first()->sizeHint();
}

void FlowLayout::setGeometry(const QRect& area)
{
    QLayout::setGeometry(area);
    const QList<QRect> places = placesWithin(area.width());
    for (int index = 0; index < places.size(); ++index) {
        m_items[index]->setGeometry(places[index].translated(contentsRect().topLeft()));
    }
}

} // namespace shardtune::ui
