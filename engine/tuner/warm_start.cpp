#include "engine/tuner/warm_start.h"

#include "engine/store/queries.h"
#include "engine/store/standings.h"
#include "engine/tuner/calibration.h"

namespace shardtune {

std::vector<Observation> earlierObservationsFor(Database& database, const PreparedRun& run)
{
    const SearchSettings& search = run.context.config.search;
    std::vector<Observation> earlier;
    // A resumed search is told those results one by one, and must not count them twice.
    if (search.algorithm == Algorithm::Guided && search.usesEarlierRuns && run.earlierResults.empty()) {
        for (const TrialRecord& trial : loadTrialsLike(database, run.record)) {
            earlier.push_back(observationOf(trial, run.record));
        }
    }
    return earlier;
}

WarmStart warmStartFor(Database& database, const PreparedRun& run)
{
    return {calibrationForRun(database, run), earlierObservationsFor(database, run)};
}

} // namespace shardtune
