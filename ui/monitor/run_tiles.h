#pragma once

#include "ui/common/widgets.h"
#include "ui/data/run_follower.h"

namespace shardtune::ui {

/// The headline figures of a run.
class RunTiles : public QWidget {
public:
    RunTiles();

    void showRun(const RunView& view);

private:
    void showBest(const RunView& view);
    void showProgress(const RunView& view);

    Tile* m_best = new Tile("Best");
    Tile* m_gain = new Tile("Gain");
    Tile* m_memory = new Tile("Its peak memory");
    Tile* m_trials = new Tile("Trials");
    Tile* m_time = new Tile("Time");
};

} // namespace shardtune::ui
