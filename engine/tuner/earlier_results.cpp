#include "engine/tuner/earlier_results.h"

#include "engine/core/dimension.h"
#include "engine/paddle/history_csv.h"
#include "engine/store/queries.h"

#include <fmt/format.h>

namespace shardtune {

bool standsFor(Strategy earlier, const Strategy& candidate)
{
    // Paddle records a granularity even where it passed none.
    if (!candidate.granularity) {
        earlier.granularity.reset();
    }
    // By description, since tuners fill in the settings that have no effect differently.
    return describe(earlier) == describe(candidate);
}

void resumeFrom(PreparedRun& run, Database& database, int earlierRun, Warnings& warnings)
{
    const RunRecord earlier = loadRun(database, earlierRun);
    const Config& config = run.context.config;
    const auto requireSame = [&](const char* what, const auto& then, const auto& now) {
        if (then != now) {
            throw InputError(fmt::format("cannot resume from run {}: its {} is {}, and this run's is {}", earlierRun,
                                         what, then, now));
        }
    };
    requireSame("metric", earlier.metric.name, run.record.metric.name);
    requireSame("number of GPUs", earlier.nodes * earlier.gpusPerNode, config.cluster.gpus());
    requireSame("global batch", globalBatchOf(earlier).value_or(config.model.globalBatch), config.model.globalBatch);
    if (earlier.isImported()) {
        warnings.push_back(fmt::format(
            "run {} was imported, so nothing shows that it had this model, script and hardware", earlierRun));
    } else if (earlier.fingerprint != run.record.fingerprint || earlier.jobFingerprint != run.record.jobFingerprint) {
        warnings.push_back(
            fmt::format("run {} had another job or other hardware; its results are taken all the same", earlierRun));
    }
    for (TrialRecord& trial : loadTrials(database, earlierRun)) {
        if (trial.status() == TrialStatus::Ok || trial.status() == TrialStatus::Oom) {
            trial.reason = fmt::format("not launched: the result of trial {} of run {}", trial.number, earlierRun);
            run.earlierResults.push_back(std::move(trial));
        }
    }
}

} // namespace shardtune
