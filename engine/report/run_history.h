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

/// Identifies a trial across runs, such as the one behind a point of a chart.
struct TrialKey {
    int run = 0;
    int trial = 0;

    bool operator==(const TrialKey&) const = default;
};

/// What a run measured of one strategy, over all its launches.
struct StrategyResult {
    /// The launch that is most typical of it.
    TrialKey key;
    Strategy strategy;
    int launches = 0;
    double metric = 0;
    /// The standard error from step-to-step noise, as a fraction of the metric.
    double error = 0;
    std::optional<double> peakMemoryMib;
};

struct RunResults {
    /// The best first, as the standings rank them.
    std::vector<StrategyResult> strategies;
    /// The relative standard deviation between launches of one strategy. Empty if none was launched twice.
    std::optional<double> launchSpread;
};

/// Whether to count results that the run reused from an earlier run instead of launching a trial.
enum class TakenOver { Counted, LeftOut };

/// Includes trials that were stopped early, or only the fast strategies would be seen.
/// Excludes strategies that are ruled out.
RunResults resultsOf(const RunHistory& history, TakenOver takenOver = TakenOver::Counted);

bool wasLaunched(const TrialRecord& trial);

} // namespace shardtune
