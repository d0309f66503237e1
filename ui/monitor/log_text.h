#pragma once

#include "ui/common/background.h"
#include "ui/monitor/log_file.h"

#include <QPlainTextEdit>

namespace shardtune::ui {

/// Shows a log of any size through a small excerpt, which moves along as the user scrolls.
class LogText : public QPlainTextEdit {
    Q_OBJECT

public:
    LogText();

    /// Opens at the failure, if there is one, and otherwise at the end.
    void open(const QString& file, std::optional<qint64> failure);
    /// Adds what is new, as long as the end is in view and nothing is selected.
    void follow();
    /// From the last match, or else from what is in view. With `again`, that match itself does not count.
    void search(const QString& text, bool backwards, bool again);
    const LogExcerpt& excerpt() const { return m_excerpt; }

signals:
    void moved();
    void searched(bool found);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Placement { Top, Centre, End };

    void load(qint64 offset, Placement placement);
    void present(qint64 offset, Placement placement);
    void markLines();
    void slideAtTheEdge();
    qint64 offsetInView() const;

    QString m_file;
    LogExcerpt m_excerpt;
    std::optional<qint64> m_failure;
    std::optional<qint64> m_match;
    QString m_wanted;
    bool m_isPresenting = false;
    Background m_loading;
    Background m_searching;
};

} // namespace shardtune::ui
