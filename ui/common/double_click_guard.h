#pragma once

#include <QObject>

class QPushButton;

namespace shardtune::ui {

/// While it exists, a double click on a push button counts as one click. The first click may put another button under
/// the pointer, as Start does with Stop, or change what the same button does, as with Pause and Resume.
class DoubleClickGuard : public QObject {
public:
    explicit DoubleClickGuard(QObject* parent);

    /// For a button that is meant to be clicked in quick succession, such as Undo.
    static void exempt(QPushButton& button);

protected:
    bool eventFilter(QObject* target, QEvent* event) override;
};

} // namespace shardtune::ui
