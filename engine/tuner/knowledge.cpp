#include "engine/tuner/knowledge.h"

#include "engine/store/queries.h"
#include "engine/store/standings.h"
#include "engine/tuner/survey.h"

namespace shardtune {

Knowledge knowledgeFor(Database& database, const PreparedRun& run)
{
    const SearchSettings& search = run.context.config.search;
    Knowledge knowledge{surveyForRun(database, run.context, *run.hardware)};
    // A resumed search is told those results one by one, and must not count them twice.
    if (search.algorithm == Algorithm::Guided && search.usesEarlierRuns && run.earlierResults.empty()) {
        for (const TrialRecord& trial : loadTrialsLike(database, run.record)) {
            knowledge.earlier.push_back(observationOf(trial, run.record));
        }
    }
    return knowledge;
}

} // namespace shardtune
