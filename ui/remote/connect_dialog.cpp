#include "ui/remote/connect_dialog.h"

#include "ui/common/theme.h"
#include "ui/common/widgets.h"

#include <QFormLayout>
#include <QLineEdit>
#include <QSettings>

namespace shardtune::ui {

ConnectDialog::ConnectDialog(QWidget* parent) : QDialog(parent)
{
    auto* form = new QFormLayout;
    form->setVerticalSpacing(kGap / 2);
    const auto addLine = [&](const QString& label, const QString& placeholder) {
        auto* line = new QLineEdit(QSettings().value("remote/" + label).toString());
        line->setObjectName("Remote " + label);
        line->setAccessibleName(label);
        line->setPlaceholderText(placeholder);
        form->addRow(makeLabel(label, "muted"), line);
        return line;
    };
    const QLineEdit* name = addLine("Host", "as for ssh, such as user@login1");
    const QLineEdit* working = addLine("Working folder", "your home there");
    const QLineEdit* programs = addLine("Programs", "the folder of shardtune-cli, unless it is on the PATH");
    const QLineEdit* database = addLine("Database", "the default there");
    makeDialogLayout(this, "Work on another machine", form, "Connect");

    connect(this, &QDialog::accepted, this, [=, this] {
        const auto remembered = [](const QLineEdit* line) {
            QSettings().setValue("remote/" + line->accessibleName(), line->text());
            return line->text().trimmed().toStdString();
        };
        emit chosen({remembered(name), remembered(programs), remembered(database), remembered(working)});
    });
}

} // namespace shardtune::ui
