#include "ui/configure/config_text.h"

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
    connect(this, &QPlainTextEdit::textChanged, this, [this] { m_draft.setText(toPlainText().toStdString(), this); });
    connect(&draft, &ConfigDraft::changed, this, &ConfigText::load);
}

bool ConfigText::event(QEvent* event)
{
    return isUndoOverride(*event) || QPlainTextEdit::event(event);
}

void ConfigText::load(const QObject* editor)
{
    if (editor != this) {
        const QSignalBlocker notAnEdit(this);
        const int scrolled = verticalScrollBar()->value();
        setPlainText(qt(m_draft.text()));
        verticalScrollBar()->setValue(scrolled);
    }
    if (!m_draft.syntaxError().empty()) {
        static const QRegularExpression lineNumber(R"((?:line |JSON:)(\d+))");
        const int number = lineNumber.match(qt(m_draft.syntaxError())).captured(1).toInt();
        const QTextBlock line = document()->findBlockByNumber(number - 1);
        markLine(line.isValid() ? QTextCursor(line) : QTextCursor());
    }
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
