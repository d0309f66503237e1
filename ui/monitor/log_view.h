#pragma once

#include "engine/core/line_splitter.h"
#include "engine/store/records.h"

#include <QWidget>

class QComboBox;
class QPlainTextEdit;

namespace shardtune::ui {

class Card;

/// The log of one of a trial's processes. It follows a running trial, and opens a failed one at the failure.
/// Only a window of a large file is read.
class LogView : public QWidget {
public:
    LogView();

    /// Null shows nothing. Called again with the same trial, it adds what is new.
    void showTrial(const TrialRecord* trial);

private:
    void listProcesses();
    void reload();
    void readMore();
    void markLine(int line);

    Card* m_card;
    QPlainTextEdit* m_text;
    QComboBox* m_process;
    std::optional<TrialRecord> m_trial;
    bool m_userChoseProcess = false;
    LineSplitter m_splitter;
    qint64 m_windowStart = 0;
    qint64 m_readUpTo = 0;
};

} // namespace shardtune::ui
