#include "ui/monitor/log_text.h"

#include "ui/common/widgets.h"

#include <QScopedValueRollback>
#include <QScrollBar>
#include <QTextBlock>

namespace shardtune::ui {

LogText::LogText()
{
    setObjectName("Log");
    setAccessibleName("Log");
    setReadOnly(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setFont(fixedFont());
    setLineWrapMode(NoWrap);
    setUndoRedoEnabled(false);
    setMinimumHeight(40);
    connect(verticalScrollBar(), &QScrollBar::valueChanged, this, &LogText::slideAtTheEdge);
    connect(verticalScrollBar(), &QScrollBar::sliderReleased, this, &LogText::slideAtTheEdge);
}

void LogText::open(const QString& file, std::optional<qint64> failure)
{
    m_file = file;
    m_failure = failure;
    m_match.reset();
    m_searching.cancel();
    load(failure.value_or(0), failure ? Placement::Centre : Placement::End);
}

void LogText::follow()
{
    const bool isAtEnd = m_excerpt.reachesEnd && verticalScrollBar()->value() == verticalScrollBar()->maximum();
    if (!isAtEnd || m_match || textCursor().hasSelection() || m_loading.isBusy()) {
        return;
    }
    m_loading.start([file = m_file](const Background::IsOvertaken&) { return readExcerpt(file, std::nullopt); },
                    [this](LogExcerpt excerpt) {
                        if (excerpt.fileSize != m_excerpt.fileSize) {
                            m_excerpt = std::move(excerpt);
                            present(0, Placement::End);
                        }
                    });
}

qint64 LogText::offsetInView() const
{
    return m_excerpt.offsets.empty() ? 0 : m_excerpt.offsets.at(firstVisibleBlock().blockNumber());
}

void LogText::search(const QString& text, bool backwards, bool again)
{
    m_wanted = text;
    const LogQuery query{text.toUtf8(), m_match ? *m_match + (again && !backwards ? 1 : 0) : offsetInView(), backwards};
    m_searching.start([file = m_file, query](
                          const Background::IsOvertaken& isOvertaken) { return findInLog(file, query, isOvertaken); },
                      [this](std::optional<qint64> match) {
                          m_match = match;
                          if (match) {
                              load(*match, Placement::Centre);
                          } else {
                              markLines();
                          }
                          emit searched(match || m_wanted.isEmpty());
                      });
}

void LogText::load(qint64 offset, Placement placement)
{
    const auto around = placement == Placement::End ? std::nullopt : std::optional(offset);
    m_loading.start([file = m_file, around](const Background::IsOvertaken&) { return readExcerpt(file, around); },
                    [this, offset, placement](LogExcerpt excerpt) {
                        m_excerpt = std::move(excerpt);
                        present(offset, placement);
                    });
}

void LogText::present(qint64 offset, Placement placement)
{
    const QScopedValueRollback presenting(m_isPresenting, true);
    const int across = horizontalScrollBar()->value();
    setPlainText(m_excerpt.lines.join('\n'));
    const int line = placement == Placement::End ? blockCount() - 1 : m_excerpt.lineAt(offset);
    QTextCursor cursor(document()->findBlockByNumber(line));
    const qsizetype column = offset == m_match ? cursor.block().text().indexOf(m_wanted, 0, Qt::CaseInsensitive) : -1;
    cursor.setPosition(cursor.position() + static_cast<int>(std::max<qsizetype>(column, 0)));
    setTextCursor(cursor);
    if (placement == Placement::Centre) {
        centerCursor();
    } else {
        verticalScrollBar()->setValue(line);
        horizontalScrollBar()->setValue(across);
    }
    markLines();
    emit moved();
}

void LogText::markLines()
{
    QList<QTextEdit::ExtraSelection> marks;
    for (const auto& [offset, tone] : {std::pair(m_failure, &Theme::bad), std::pair(m_match, &Theme::accent)}) {
        const bool isShown = offset && !m_excerpt.offsets.empty() && *offset >= m_excerpt.offsets.front() &&
                             (m_excerpt.reachesEnd || *offset <= m_excerpt.offsets.back() || offset == m_match);
        if (isShown) {
            marks.append(lineMark(QTextCursor(document()->findBlockByNumber(m_excerpt.lineAt(*offset))), tone));
        }
    }
    setExtraSelections(marks);
}

void LogText::slideAtTheEdge()
{
    const QScrollBar& bar = *verticalScrollBar();
    const bool needsEarlier = bar.value() == bar.minimum() && !m_excerpt.reachesStart;
    const bool needsLater = bar.value() == bar.maximum() && !m_excerpt.reachesEnd;
    if (!m_isPresenting && !bar.isSliderDown() && !m_loading.isBusy() && (needsEarlier || needsLater)) {
        load(offsetInView(), Placement::Top);
    }
}

void LogText::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::MoveToStartOfDocument)) {
        load(0, Placement::Top);
    } else if (event->matches(QKeySequence::MoveToEndOfDocument)) {
        m_match.reset();
        load(0, Placement::End);
    } else {
        QPlainTextEdit::keyPressEvent(event);
    }
}

} // namespace shardtune::ui
