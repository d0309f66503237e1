#include "engine/tuner/knowledge.h"

#include "engine/store/queries.h"
#include "engine/tuner/survey.h"

#include <algorithm>

namespace shardtune {

Observation observationOf(const TrialRecord& trial)
{
    const auto& metric = trial.result.metric;
    return {trial.number,
            trial.strategy,
            trial.status(),
            metric ? std::optional(metric->value) : std::nullopt,
            trial.result.peakMemoryMib,
            metric ? metric->relativeError() : 0};
}

Knowledge knowledgeFor(Database& database, const PreparedRun& run)
{
    const SearchSettings& search = run.context.config.search;
    Knowledge knowledge{surveyForRun(database, run.context, *run.hardware)};
    // A resumed search is told those results one by one, and must not count them twice.
    if (search.algorithm == Algorithm::Guided && search.usesEarlierRuns && run.earlierResults.empty()) {
        std::ranges::transform(loadTrialsLike(database, run.record), std::back_inserter(knowledge.earlier),
                               observationOf);
    }
    return knowledge;
}

} // namespace shardtune
