#include "ui/common/drawing.h"

#include "ui/common/picture.h"
#include "ui/common/qt_text.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>

namespace shardtune::ui {

Drawing::Drawing(const QString& name)
{
    setObjectName(name);
    setAccessibleName(name);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(200, 100);
    addPictureActions(this);
}

void Drawing::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setFont(smallFont());
    m_parts.clear();
    paint(painter);
    if (hasFocus() && m_cursor && *m_cursor < std::ssize(m_parts)) {
        painter.setClipping(false);
        painter.setPen(QPen(theme().text, 2));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(m_parts[*m_cursor].area);
    }
}

void Drawing::paintEmpty(QPainter& painter, const QString& text) const
{
    painter.setFont(font());
    painter.setPen(theme().muted);
    painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, text);
}

const Drawing::Part* Drawing::partAt(QPointF position) const
{
    // What was painted last is on top.
    const auto part =
        std::find_if(m_parts.rbegin(), m_parts.rend(), [&](const Part& each) { return each.area.contains(position); });
    return part != m_parts.rend() ? &*part : nullptr;
}

QString Drawing::toolTipAt(QPointF position) const
{
    const Part* part = partAt(position);
    return part != nullptr ? part->text : QString();
}

bool Drawing::event(QEvent* event)
{
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainToolTip(toolTipAt(help->pos())), this);
    return true;
}

void Drawing::mousePressEvent(QMouseEvent* event)
{
    m_cursor.reset();
    const Part* part = partAt(event->position());
    if (event->button() == Qt::LeftButton && part != nullptr && part->id >= 0) {
        emit chosen(part->id);
    }
}

void Drawing::keyPressEvent(QKeyEvent* event)
{
    const bool forwards = event->key() == Qt::Key_Right || event->key() == Qt::Key_Down;
    if (m_parts.empty() || (!forwards && event->key() != Qt::Key_Left && event->key() != Qt::Key_Up)) {
        event->ignore();
        return;
    }
    m_cursor = std::clamp(m_cursor.value_or(-1) + (forwards ? 1 : -1), 0, static_cast<int>(m_parts.size()) - 1);
    const Part part = m_parts[*m_cursor];
    setAccessibleDescription(part.text);
    QToolTip::showText(mapToGlobal(part.area.center().toPoint()), plainToolTip(part.text), this);
    update();
    if (part.id >= 0) {
        emit chosen(part.id);
    }
}

} // namespace shardtune::ui
