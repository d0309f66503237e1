#pragma once

#include "ui/common/row_model.h"
#include "ui/data/history.h"

#include <QStackedWidget>

namespace shardtune::ui {

class Chart;
class Notice;
class Table;

/// The stored runs, and the selected ones drawn over each other.
class ComparePage : public QStackedWidget {
    Q_OBJECT

public:
    explicit ComparePage(History& history);

signals:
    void configureRequested();
    void runChosen(int run);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeComparison();
    void listRuns();
    void compareSelection();

    History& m_history;
    RowModel<RunSummary> m_runs;
    Table* m_table;
    Notice* m_notice;
    Chart* m_bestSoFar;
    Chart* m_speedAgainstMemory;
    Chart* m_winners;
    /// Until the user selects runs, the latest comparable ones are selected.
    bool m_userSelected = false;
    bool m_updating = false;
};

} // namespace shardtune::ui
