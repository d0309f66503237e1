#pragma once

#include "ui/configure/config_draft.h"
#include "ui/configure/preview.h"
#include "ui/data/run_starter.h"

#include <QStackedWidget>

class QPlainTextEdit;
class QPushButton;

namespace shardtune::ui {

class ConfigForm;
class ElidedLabel;
class Notice;
class PreviewPanel;

/// Edits a config beside a live preview of its space, and starts it.
class ConfigurePage : public QStackedWidget {
    Q_OBJECT

public:
    explicit ConfigurePage(const History& history);

    /// A file that cannot be read is reported on the page.
    void open(const std::filesystem::path& file, const std::filesystem::path& workingFolder);
    void start();
    const ConfigDraft& draft() const { return m_draft; }
    /// Offers to save any changes. False if the user would rather stay.
    bool confirmLeaving();
    bool isBusy() const { return m_previewer.isBusy() || m_starter.isBusy(); }

signals:
    void runStarted(int run);

private:
    QWidget* makeEditor();
    QWidget* makeWelcome();
    QLayout* makeHeader();
    void chooseFile();
    void createFile();
    void openExample();
    bool save(bool underNewName);
    void readText();
    void showDraft(const QObject* editor);
    void showPreview(const Preview& preview);

    bool m_runsElsewhere;
    ConfigDraft m_draft;
    Previewer m_previewer;
    RunStarter m_starter;
    ConfigForm* m_form;
    QPlainTextEdit* m_text;
    PreviewPanel* m_preview;
    ElidedLabel* m_fileLabel;
    Notice* m_fileNotice;
    Notice* m_welcomeNotice;
    QPushButton* m_start;
    /// Why the text view's content is not JSON. The draft then holds the last version that was.
    QString m_syntaxError;
};

} // namespace shardtune::ui
