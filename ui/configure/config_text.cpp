#include "ui/configure/config_text.h"

#include "engine/core/error.h"
#include "ui/common/qt_text.h"
#include "ui/common/widgets.h"
#include "ui/configure/config_draft.h"

#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>

namespace shardtune::ui {

ConfigText::ConfigText(ConfigDraft& draft) : m_draft(draft)
{
    setObjectName("Config text");
    setAccessibleName("Config text");
    setFont(fixedFont());
    setLineWrapMode(NoWrap);
    setTabChangesFocus(true);
    setUndoRedoEnabled(false);
    connect(this, &QPlainTextEdit::textChanged, this, &ConfigText::store);
    connect(&draft, &ConfigDraft::changed, this, &ConfigText::load);
}

bool ConfigText::event(QEvent* event)
{
    return isUndoOverride(*event) || QPlainTextEdit::event(event);
}

void ConfigText::store()
{
    try {
        Json document = parseJson(toPlainText().toStdString(), "JSON");
        m_syntaxError.clear();
        m_draft.replace(std::move(document), this);
    } catch (const InputError& error) {
        static const QRegularExpression lineNumber(R"((?:line |JSON:)(\d+))");
        m_syntaxError = qt(error.what());
        const QTextBlock line = document()->findBlockByNumber(lineNumber.match(m_syntaxError).captured(1).toInt() - 1);
        markLine(line.isValid() ? QTextCursor(line) : QTextCursor());
        emit syntaxBroken(m_syntaxError);
    }
}

void ConfigText::load(const QObject* editor)
{
    if (editor == this) {
        return;
    }
    const QSignalBlocker notAnEdit(this);
    const int scrolled = verticalScrollBar()->value();
    m_syntaxError.clear();
    setPlainText(qt(indentedJson(m_draft.document())));
    verticalScrollBar()->setValue(scrolled);
}

void ConfigText::markKey(const std::string& key)
{
    QTextCursor found;
    for (const QString& part : qt(key).section('[', 0, 0).split('.', Qt::SkipEmptyParts)) {
        const QTextCursor next = document()->find('"' + part + '"', found, QTextDocument::FindCaseSensitively);
        if (next.isNull()) {
            break;
        }
        found = next;
    }
    found.clearSelection();
    markLine(found);
}

void ConfigText::markLine(const QTextCursor& cursor)
{
    setExtraSelections(cursor.isNull() ? QList<QTextEdit::ExtraSelection>() : QList{lineMark(cursor, &Theme::bad)});
}

} // namespace shardtune::ui
