#include "ui/common/dialogs.h"

#include "ui/common/qt_text.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>

namespace shardtune::ui {
namespace {

class Question final : public QMessageBox {
public:
    Question(QWidget* parent, const QString& question, const QStringList& actions)
        : QMessageBox(NoIcon, "shardtune", question, Cancel, parent)
    {
        setTextFormat(Qt::PlainText);
        for (const QString& action : actions) {
            addButton(action, AcceptRole)->setObjectName("Answer " + action);
        }
        setDefaultButton(Cancel);
    }

    /// By the button's name, since a desktop may add a shortcut to its text.
    QString answer() const
    {
        return buttonRole(clickedButton()) == AcceptRole ? clickedButton()->objectName().section(' ', 1) : QString();
    }
};

} // namespace

QString choose(QWidget* parent, const QString& question, const QStringList& actions)
{
    Question box(parent, question, actions);
    box.exec();
    return box.answer();
}

bool confirm(QWidget* parent, const QString& question, const QString& action)
{
    return choose(parent, question, {action}) == action;
}

void confirmLater(QWidget* parent, const QString& question, const QString& action,
                  const std::function<void(bool)>& answered)
{
    auto* box = new Question(parent, question, {action});
    box->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(box, &QDialog::finished, parent, [box, answered] { answered(!box->answer().isEmpty()); });
    box->open();
}

void showProblem(QWidget* parent, const QString& text)
{
    QMessageBox box(QMessageBox::Warning, "shardtune", text, QMessageBox::Ok, parent);
    box.setTextFormat(Qt::PlainText);
    box.exec();
}

std::optional<ChosenFile> askForNewFile(QWidget* parent, const QString& title, const QString& suggestion)
{
    const QString extension = QFileInfo(suggestion).suffix();
    QFileDialog dialog(parent, title, suggestion,
                       QString("%1 (*.%2);;All files (*)").arg(extension.toUpper(), extension));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(extension);
    // A desktop's own dialog would ask about the name as typed, and Qt adds the extension only afterwards.
    dialog.setOption(QFileDialog::DontConfirmOverwrite);
    if (dialog.exec() != QDialog::Accepted || dialog.selectedFiles().isEmpty()) {
        return std::nullopt;
    }
    const QFileInfo file(dialog.selectedFiles().first());
    const bool exists = file.exists() || file.isSymbolicLink();
    if (exists && !confirm(parent, file.filePath() + " exists already. Replace it?", "Replace")) {
        return std::nullopt;
    }
    return ChosenFile{pathOf(file.filePath()), exists};
}

} // namespace shardtune::ui
