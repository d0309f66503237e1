#pragma once

#include <QPlainTextEdit>

namespace shardtune::ui {

class ConfigDraft;

/// The draft as JSON to edit. While the text is not JSON, the draft holds the last version that was.
class ConfigText : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit ConfigText(ConfigDraft& draft);

    /// Empty while the text is JSON.
    const QString& syntaxError() const { return m_syntaxError; }
    /// Marks the line of a dotted key. Empty marks none.
    void markKey(const std::string& key);

signals:
    void syntaxBroken(const QString& error);

protected:
    bool event(QEvent* event) override;

private:
    void store();
    void load(const QObject* editor);
    void markLine(const QTextCursor& cursor);

    ConfigDraft& m_draft;
    QString m_syntaxError;
};

} // namespace shardtune::ui
