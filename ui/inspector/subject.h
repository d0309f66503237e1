#pragma once

#include "engine/store/records.h"

#include <QString>

namespace shardtune::ui {

/// A strategy to inspect, with the job that it is a strategy for.
struct Subject {
    /// "Run 3, trial 5".
    QString origin;
    Strategy strategy;
    std::variant<Config, RunRecord> job;
    /// If it has been launched.
    std::optional<TrialResult> result;
};

inline Subject subjectOf(const RunRecord& run, const TrialRecord& trial)
{
    return {QString("Run %1, trial %2").arg(run.id).arg(trial.number), trial.strategy, run, trial.result};
}

} // namespace shardtune::ui
