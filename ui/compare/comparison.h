#pragma once

#include "engine/store/queries.h"
#include "ui/common/chart.h"

namespace shardtune::ui {

/// A run with what the comparison draws of it.
struct ComparedRun {
    RunRecord run;
    std::vector<TrialRecord> trials;
    std::vector<Reading> winnerReadings;
};

ComparedRun loadComparedRun(Database& database, const RunSummary& summary);

/// Whether two runs' figures may share an axis.
bool measureAlike(const Metric& one, const Metric& other);

// The runs must measure alike. Each keeps its colour in every plot.
Plot bestSoFarPlot(std::span<const ComparedRun> runs);
Plot speedAgainstMemoryPlot(std::span<const ComparedRun> runs);
Plot winnersPlot(std::span<const ComparedRun> runs);

} // namespace shardtune::ui
