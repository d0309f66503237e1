#pragma once

#include "ui/common/widgets.h"
#include "ui/data/run_view.h"

namespace shardtune::ui {

/// The headline figures of a run, and below them whatever qualifies its winner.
class RunTiles : public QWidget {
public:
    RunTiles();

    void showRun(const RunView& view);
    /// Keeps only the tiles that matter most.
    void setCompact(bool compact);

private:
    void showBest(const RunView& view);
    void showTrials(const RunView& view);
    void showBudget(const RunView& view);

    Tile* m_best = new Tile("Best");
    Tile* m_gain = new Tile("Gain");
    Tile* m_mfu = new Tile("MFU");
    Tile* m_memory = new Tile("Peak memory");
    Tile* m_trials = new Tile("Trials");
    Tile* m_budget = new Tile("Budget used");
    Notice* m_reservations = new Notice;
};

} // namespace shardtune::ui
