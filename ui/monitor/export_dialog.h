#pragma once

#include "ui/data/cli_call.h"

#include <QDialog>

class QComboBox;
class QPlainTextEdit;

namespace shardtune::ui {

class Notice;

/// A run's winner in a framework's own terms, to copy or save.
class ExportDialog : public QDialog {
public:
    ExportDialog(const History& history, const RunRecord& run, QWidget* parent);

    /// Copies the text.
    void accept() override;

private:
    void exportWinner();
    void save();

    int m_run;
    CliCall m_cli;
    QComboBox* m_framework;
    QPlainTextEdit* m_text;
    Notice* m_notice;
};

} // namespace shardtune::ui
