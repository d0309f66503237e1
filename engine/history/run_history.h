#pragma once

#include "engine/store/records.h"
#include "engine/store/sqlite.h"

namespace shardtune {

/// A run with its trials: what everything in this folder works on.
struct RunHistory {
    RunRecord run;
    std::vector<TrialRecord> trials;
};

/// Throws InputError if there is no such run.
RunHistory loadRunHistory(Database& database, int run);

/// Where a point of a chart comes from.
struct TrialKey {
    int run = 0;
    int trial = 0;

    bool operator==(const TrialKey&) const = default;
};

/// What a run measured of one strategy, over all its launches.
struct StrategyResult {
    /// The launch that is nearest to the mean.
    TrialKey key;
    Strategy strategy;
    int launches = 0;
    double metric = 0;
    /// From step to step, as a fraction of the metric.
    double error = 0;
    std::optional<double> peakMemoryMib;
};

struct RunResults {
    /// The best first.
    std::vector<StrategyResult> strategies;
    /// Relative, between launches of one strategy. Unknown if none was launched twice.
    std::optional<double> launchSpread;
};

/// Whether results count that the run took over from an earlier one.
enum class TakenOver { Counted, LeftOut };

/// Trials that were stopped early count too: without them, only the fast strategies would be seen.
/// Strategies that are ruled out do not.
RunResults resultsOf(const RunHistory& history, TakenOver takenOver = TakenOver::Counted);

bool wasLaunched(const TrialRecord& trial);

} // namespace shardtune
