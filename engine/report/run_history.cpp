#include "engine/report/run_history.h"

#include "engine/store/queries.h"
#include "engine/store/standings.h"

namespace shardtune {

RunHistory loadRunHistory(Database& database, int run)
{
    RunHistory history;
    database.read([&] { history = {loadRun(database, run), loadTrials(database, run)}; });
    return history;
}

bool wasLaunched(const TrialRecord& trial)
{
    return !trial.reason.starts_with(kTakenOver);
}

RunResults resultsOf(const RunHistory& history, TakenOver takenOver)
{
    const Eligibility eligibility = eligibilityOf(history.trials, history.run);
    std::vector<LaunchResult> launches;
    for (const TrialRecord& trial : history.trials) {
        if (trial.result.metric && !eligibility.ruledOut.contains(trial.strategy) &&
            (takenOver == TakenOver::Counted || wasLaunched(trial))) {
            launches.push_back(launchResultOf(observationOf(trial, history.run)));
        }
    }
    const Ranking ranking = rankLaunches(launches, history.run.metric, std::nullopt, history.run.estimates);
    RunResults results{.launchSpread = ranking.launchSpread};
    for (const Contender& each : ranking.contenders) {
        results.strategies.push_back({{history.run.id, each.typicalTrial},
                                      each.strategy,
                                      each.launches,
                                      each.metric,
                                      each.metricError,
                                      each.peakMemoryMib > 0 ? std::optional(each.peakMemoryMib) : std::nullopt});
    }
    return results;
}

} // namespace shardtune
