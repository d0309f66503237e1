#include "ui/monitor/log_view.h"

#include "engine/core/text.h"
#include "ui/common/qt_text.h"
#include "ui/common/theme.h"
#include "ui/common/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileInfo>
#include <QPlainTextEdit>
#include <QTextBlock>

#include <algorithm>

namespace shardtune::ui {
namespace {

constexpr qint64 kWindowBytes = qint64{128} * 1024;
constexpr int kMostLines = 20'000;
constexpr std::size_t kWidestLine = 2000;

} // namespace

LogView::LogView() : m_text(makeTextView("Log")), m_process(new QComboBox)
{
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_text->setMaximumBlockCount(kMostLines);
    m_text->setMinimumHeight(48);
    m_process->setAccessibleName("Rank");
    m_process->setObjectName("Rank");
    m_process->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_card = new Card(m_text, "Log");
    m_card->addToHeader(m_process);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_card);
    connect(m_process, &QComboBox::activated, this, [this] {
        m_userChoseProcess = true;
        reload();
    });
}

void LogView::showTrial(const TrialRecord* trial)
{
    if (trial == nullptr) {
        m_trial.reset();
        m_text->clear();
        m_process->clear();
        m_card->setSubtitle({});
        return;
    }
    const bool another = !m_trial || m_trial->folder != trial->folder;
    const bool justEnded = !another && m_trial->status() != trial->status();
    m_trial = *trial;
    if (another) {
        m_process->clear();
    }
    const int shownBefore = m_process->currentIndex();
    m_userChoseProcess = m_userChoseProcess && !another;
    listProcesses();
    if (another || justEnded || m_process->currentIndex() != shownBefore) {
        reload();
    } else {
        readMore();
    }
}

void LogView::listProcesses()
{
    const auto fileOf = [&](int process) { return QFileInfo(qtPath(logFileOf(m_trial->folder, process))); };
    while (fileOf(m_process->count()).exists()) {
        m_process->addItem(QString("Rank %1").arg(m_process->count()));
    }
    m_process->setVisible(m_process->count() > 1);
    if (m_userChoseProcess) {
        return;
    }
    // The rank that failed, or else the first that says anything: often only one does.
    int process = m_trial->result.verdict.process.value_or(0);
    while (!m_trial->result.verdict.process && process < m_process->count() && fileOf(process).size() == 0) {
        ++process;
    }
    m_process->setCurrentIndex(process < m_process->count() ? process : 0);
}

void LogView::reload()
{
    const Verdict& verdict = m_trial->result.verdict;
    const int process = std::max(m_process->currentIndex(), 0);
    const QFileInfo file(qtPath(logFileOf(m_trial->folder, process)));
    const bool showsFailure = verdict.logOffset && verdict.process == process;
    const qint64 windowEnd = showsFailure ? std::min(file.size(), *verdict.logOffset + kWindowBytes / 2) : file.size();
    m_windowStart = m_readUpTo = std::max<qint64>(0, windowEnd - kWindowBytes);
    m_splitter = {};
    m_text->clear();
    m_text->setExtraSelections({});
    const char* whyAbsent =
        m_trial->commandLine.empty() ? "This trial has no log" : "The log has been moved or deleted";
    m_text->setPlaceholderText(file.exists() || m_trial->status() == TrialStatus::Running ? "Nothing printed"
                                                                                          : whyAbsent);
    m_card->setSubtitle(
        QString(m_windowStart > 0 ? "trial %1, part of %2" : "trial %1, %2").arg(m_trial->number).arg(file.filePath()));
    readMore();
}

void LogView::readMore()
{
    const Verdict& verdict = m_trial->result.verdict;
    const int process = std::max(m_process->currentIndex(), 0);
    const bool running = m_trial->status() == TrialStatus::Running;
    QFile file(qtPath(logFileOf(m_trial->folder, process)));
    if ((!running && m_readUpTo > m_windowStart) || !file.open(QIODevice::ReadOnly) || !file.seek(m_readUpTo)) {
        return;
    }
    if (running && file.size() - m_readUpTo > 2 * kWindowBytes) {
        reload();
        return;
    }
    const QByteArray bytes = file.read(kWindowBytes);
    m_readUpTo += bytes.size();

    QStringList lines;
    std::optional<int> failureLine;
    const LineSplitter::Visitor collect = [&](std::string_view line, std::int64_t offset) {
        if (verdict.process == process && verdict.logOffset == m_windowStart + offset) {
            failureLine = static_cast<int>(lines.size());
        }
        lines.append(qt(printable(shortened(line, kWidestLine))));
    };
    m_splitter.feed({bytes.data(), static_cast<std::size_t>(bytes.size())}, collect);
    if (!running) {
        m_splitter.finish(collect);
    }
    if (!lines.isEmpty()) {
        m_text->appendPlainText(lines.join('\n'));
    }
    if (failureLine) {
        markLine(m_text->blockCount() - static_cast<int>(lines.size()) + *failureLine);
    }
}

void LogView::markLine(int line)
{
    QColor wash = theme().bad;
    wash.setAlpha(48);
    QTextEdit::ExtraSelection mark{QTextCursor(m_text->document()->findBlockByNumber(line))};
    mark.format.setBackground(wash);
    mark.format.setProperty(QTextFormat::FullWidthSelection, true);
    m_text->setExtraSelections({mark});
    m_text->setTextCursor(mark.cursor);
    m_text->centerCursor();
}

} // namespace shardtune::ui
