#pragma once

#include "engine/history/run_history.h"

// Which runs may share an axis.
namespace shardtune {

/// Runs whose figures mean the same.
struct RunGroup {
    Metric metric;
    /// In the order in which they were given. Their metric, results and forecasts are in the group's unit.
    std::vector<RunHistory> runs;
    /// Sentences for the user: what was converted, why the group stands apart, and whether the jobs differ.
    std::vector<std::string> notes;
};

/// Runs that do not measure alike are converted to tokens/s where that joins them, and otherwise kept apart.
/// The group of the first run comes first.
std::vector<RunGroup> groupRuns(std::vector<RunHistory> runs);

/// "Run 3", "Runs 3, 5".
std::string namesOfRuns(const RunGroup& group);

/// Whether their figures compare as they are. A step of another size does not, even in the same unit.
bool measureAlike(const RunRecord& one, const RunRecord& other);

/// A trial's readings in the unit of its group, from the run and the trial as they are stored.
std::vector<Reading> readingsIn(const Metric& wanted, const RunRecord& run, const TrialRecord& trial,
                                std::vector<Reading> readings);

} // namespace shardtune
