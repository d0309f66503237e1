#pragma once

#include "ui/monitor/trial_columns.h"

#include <QStackedWidget>

class QComboBox;
class QPushButton;
class QTabWidget;

namespace shardtune::ui {

class Card;
class Chart;
class ElidedLabel;
class LogView;
class Notice;
class RunTiles;
class Table;

/// One run, live or finished: its best result, charts, trials and log.
class MonitorPage : public QStackedWidget {
    Q_OBJECT

public:
    MonitorPage(History& history, RunFollower& follower);

signals:
    void configureRequested();

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeRunPage();
    QLayout* makeHeader();
    void listRuns();
    void switchRun();
    void showRun();
    void pinSelectedTrial();

    History& m_history;
    RunFollower& m_follower;
    RowModel<TrialRow> m_trials;
    RowModel<Skip> m_skips;
    QComboBox* m_runChoice;
    QPushButton* m_copy;
    QPushButton* m_pause;
    QPushButton* m_skip;
    QPushButton* m_stop;
    Notice* m_notice;
    RunTiles* m_tiles;
    Chart* m_throughput;
    Chart* m_memory;
    Card* m_throughputCard;
    Card* m_memoryCard;
    QTabWidget* m_lists;
    ElidedLabel* m_reason;
    Table* m_trialTable;
    LogView* m_log;
    bool m_updating = false;
};

} // namespace shardtune::ui
