#pragma once

#include <QPlainTextEdit>

namespace shardtune::ui {

class ConfigDraft;

/// The draft as JSON to edit.
class ConfigText : public QPlainTextEdit {
public:
    explicit ConfigText(ConfigDraft& draft);

    /// Marks the line of a dotted key. Empty marks none.
    void markKey(const std::string& key);

protected:
    bool event(QEvent* event) override;

private:
    void load(const QObject* editor);
    void markLine(const QTextCursor& cursor);

    ConfigDraft& m_draft;
};

} // namespace shardtune::ui
