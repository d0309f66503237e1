#pragma once

#include "engine/store/records.h"

#include <QWidget>

class QComboBox;
class QLineEdit;
class QPushButton;

namespace shardtune::ui {

class Card;
class LogText;

/// The log of one of a trial's ranks, with a search. It follows a running trial, and opens a failed one at the failure.
class LogView : public QWidget {
public:
    LogView();

    /// Null shows nothing. Called again with the same trial, it adds what is new.
    void showTrial(const TrialRecord* trial);

private:
    void listProcesses();
    void openProcess(int process);
    void showFailure();
    void describeExcerpt();

    Card* m_card;
    LogText* m_text;
    QComboBox* m_process;
    QLineEdit* m_search;
    QPushButton* m_failure;
    std::optional<TrialRecord> m_trial;
    int m_openProcess = 0;
    bool m_userChoseProcess = false;
};

} // namespace shardtune::ui
