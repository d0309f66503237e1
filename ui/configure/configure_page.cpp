#include "ui/configure/configure_page.h"

#include "engine/core/files.h"
#include "ui/common/qt_text.h"
#include "ui/common/theme.h"
#include "ui/configure/config_form.h"
#include "ui/configure/new_config_dialog.h"
#include "ui/configure/preview_panel.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSplitter>
#include <QTabWidget>

namespace shardtune::ui {
namespace {

const QString kConfigFilter = QStringLiteral("Tuner configs (*.json *.yaml *.yml);;All files (*)");

std::filesystem::path exampleConfig()
{
    return programFolder().parent_path() / "share/shardtune/examples/builtin/tune.json";
}

} // namespace

ConfigurePage::ConfigurePage(const History& history)
    : m_runsElsewhere(history.host().has_value()),
      m_previewer(history.file(), m_runsElsewhere),
      m_starter(history),
      m_form(new ConfigForm(m_draft)),
      m_text(makeTextView("Config text")),
      m_preview(new PreviewPanel),
      m_fileLabel(new ElidedLabel("muted")),
      m_fileNotice(new Notice),
      m_welcomeNotice(new Notice),
      m_start(makeButton("Start", "Start", "primary"))
{
    addWidget(makeWelcome());
    addWidget(makeEditor());

    connect(m_text, &QPlainTextEdit::textChanged, this, &ConfigurePage::readText);
    connect(&m_draft, &ConfigDraft::changed, this, &ConfigurePage::showDraft);
    connect(&m_previewer, &Previewer::ready, this, &ConfigurePage::showPreview);
    connect(m_start, &QPushButton::clicked, this, &ConfigurePage::start);
    connect(&m_starter, &RunStarter::started, this, [this](int run) {
        m_start->setEnabled(true);
        emit runStarted(run);
    });
    connect(&m_starter, &RunStarter::failed, this, [this](const QString& message) {
        m_start->setEnabled(true);
        m_fileNotice->showError(message);
    });
}

QWidget* ConfigurePage::makeWelcome()
{
    QPushButton* example = makeButton("Open the example", "Open the example", "primary");
    QPushButton* own = makeButton("Open a config…", "Open a config");
    QPushButton* fresh = makeButton("New config…", "New config");
    connect(fresh, &QPushButton::clicked, this, &ConfigurePage::createFile);
    connect(example, &QPushButton::clicked, this, &ConfigurePage::openExample);
    connect(own, &QPushButton::clicked, this, &ConfigurePage::chooseFile);
    QWidget* page = makeEmptyState("Find the fastest way to split your training",
                                   "A config names the model, the strategies to try and the command that trains.",
                                   {example, fresh, own});
    page->layout()->addWidget(m_welcomeNotice);
    return page;
}

QWidget* ConfigurePage::makeEditor()
{
    m_text->setReadOnly(false);
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_fileNotice->setObjectName("File notice");
    auto* views = new QTabWidget;
    views->addTab(m_form, "Form");
    views->addTab(m_text, "JSON");

    auto* page = new QWidget;
    QBoxLayout* layout = makePageLayout(page);
    layout->addLayout(makeHeader());
    layout->addWidget(m_fileNotice);
    layout->addWidget(makeSplitter(Qt::Horizontal, {new Card(views), m_preview}, {4, 5}), 1);
    return page;
}

QLayout* ConfigurePage::makeHeader()
{
    auto* header = new QHBoxLayout;
    header->addWidget(makeLabel("Configure", "title"));
    header->addSpacing(kGap);
    header->addWidget(m_fileLabel, 1);
    const auto addButton = [&](const QString& text, const QKeySequence& keys, const auto& action) {
        QPushButton* button = makeButton(text, text);
        button->setShortcut(keys);
        connect(button, &QPushButton::clicked, this, action);
        header->addWidget(button);
    };
    addButton("New…", QKeySequence::New, [this] { createFile(); });
    addButton("Open…", QKeySequence::Open, [this] { chooseFile(); });
    addButton("Save", QKeySequence::Save, [this] { save(false); });
    addButton("Save as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, [this] { save(true); });
    m_start->setShortcut(Qt::CTRL | Qt::Key_Return);
    m_start->setToolTip("Start tuning (Ctrl+Return). The run goes on if you close the window.");
    header->addWidget(m_start);
    return header;
}

void ConfigurePage::open(const std::filesystem::path& file, const std::filesystem::path& workingFolder)
{
    try {
        m_draft.open(file, workingFolder);
        setCurrentIndex(1);
    } catch (const Error& error) {
        (currentIndex() == 0 ? m_welcomeNotice : m_fileNotice)->showError(qt(error.what()));
    }
}

void ConfigurePage::chooseFile()
{
    if (!confirmLeaving()) {
        return;
    }
    const auto file = pathOf(
        QFileDialog::getOpenFileName(this, "Open a config", qtPath(m_draft.file().parent_path()), kConfigFilter));
    if (!file.empty()) {
        open(file, file.parent_path());
    }
}

void ConfigurePage::createFile()
{
    if (!confirmLeaving()) {
        return;
    }
    auto* dialog = new NewConfigDialog(std::filesystem::current_path(), this);

    connect(dialog, &NewConfigDialog::created, this, [this](const std::filesystem::path& file, const QString& advice) {
        open(file, file.parent_path());
        if (!advice.isEmpty()) {
            m_fileNotice->showWarning(advice);
        }
    });
    dialog->open();
}

void ConfigurePage::openExample()
{
    open(exampleConfig(), std::filesystem::current_path());
}

bool ConfigurePage::save(bool underNewName)
{
    if (!m_syntaxError.isEmpty()) {
        m_fileNotice->showError("Not saved, because the text is not JSON.");
        return false;
    }
    const auto file =
        underNewName
            ? pathOf(QFileDialog::getSaveFileName(this, "Save the config", qtPath(m_draft.file()), kConfigFilter))
            : m_draft.file();
    try {
        if (const auto backup = file.empty() ? std::nullopt : m_draft.saveAs(file)) {
            m_fileNotice->showWarning("Saved without its comments. The old text is kept as " + qtPath(*backup));
        }
        return !file.empty();
    } catch (const std::exception& error) {
        m_fileNotice->showError(qt(error.what()));
        return false;
    }
}

bool ConfigurePage::confirmLeaving()
{
    if (!m_draft.isModified() && m_syntaxError.isEmpty()) {
        return true;
    }
    const auto answer = QMessageBox::question(this, "Unsaved changes", "Save the changes to the config?",
                                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save(false));
}

void ConfigurePage::start()
{
    if (m_starter.isBusy() || m_draft.file().empty()) {
        return;
    }
    m_start->setEnabled(false);
    m_fileNotice->hide();
    // On another machine, the config counts as lying in the working folder there.
    const QString file = qtPath(m_runsElsewhere ? m_draft.file().filename() : m_draft.file());
    const QString folder = m_runsElsewhere ? "." : qtPath(m_draft.workingFolder());
    m_starter.start({"run", file, "--stdin", "--workdir", folder}, compactJson(m_draft.document()));
}

void ConfigurePage::readText()
{
    try {
        m_draft.replace(parseJson(m_text->toPlainText().toStdString(), "JSON"), m_text);
    } catch (const InputError& error) {
        m_syntaxError = qt(error.what());
        m_preview->notice().showError(m_syntaxError);
        m_start->setEnabled(false);
    }
}

void ConfigurePage::showDraft(const QObject* editor)
{
    m_syntaxError.clear();
    if (editor != m_text) {
        const QSignalBlocker notAnEdit(m_text);
        m_text->setPlainText(qt(indentedJson(m_draft.document())));
    }
    m_fileNotice->hide();
    m_fileLabel->setLine(qtPath(m_draft.file().filename()) + (m_draft.isModified() ? " (edited)" : ""));
    m_fileLabel->setToolTip(plainToolTip(qtPath(m_draft.file())));
    m_previewer.request(m_draft.document(), m_draft.file(), m_draft.workingFolder());
}

void ConfigurePage::showPreview(const Preview& preview)
{
    if (!m_syntaxError.isEmpty()) {
        return;
    }
    m_preview->showPreview(preview);
    m_form->markMistake(preview.errorKey);
    if (preview.config) {
        m_form->showInheritedSizes(preview.config->model);
    }
    m_start->setText(preview.config && preview.config->launch.runsBest ? "Start, then train" : "Start");
    m_start->setEnabled(preview.error.empty() && !m_starter.isBusy());
}

} // namespace shardtune::ui
