#include "ui/common/double_click_guard.h"

#include <QApplication>
#include <QPushButton>

namespace shardtune::ui {
namespace {

constexpr const char* kTakesEveryClick = "takesEveryClick";

} // namespace

DoubleClickGuard::DoubleClickGuard(QObject* parent) : QObject(parent)
{
    QApplication::instance()->installEventFilter(this);
}

void DoubleClickGuard::exempt(QPushButton& button)
{
    button.setProperty(kTakesEveryClick, true);
}

bool DoubleClickGuard::eventFilter(QObject* target, QEvent* event)
{
    // Qt sends the second press as this event, to whichever widget is under the pointer by then.
    return event->type() == QEvent::MouseButtonDblClick && qobject_cast<QPushButton*>(target) != nullptr &&
           !target->property(kTakesEveryClick).toBool();
}

} // namespace shardtune::ui
