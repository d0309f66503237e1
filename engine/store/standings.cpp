#include "engine/store/standings.h"

#include "engine/search/ranking.h"

#include <unordered_set>

namespace shardtune {
namespace {

/// A strategy that ran out of memory once will do so again in a long training, however its other launches went.
std::vector<LaunchResult> soundLaunchesOf(std::span<const TrialRecord> trials, Algorithm algorithm)
{
    std::unordered_set<Strategy, StrategyHash> ranOut;
    for (const TrialRecord& trial : trials) {
        if (trial.status() == TrialStatus::Oom) {
            ranOut.insert(trial.strategy);
        }
    }
    std::vector<LaunchResult> launches;
    for (const TrialRecord& trial : trials) {
        const auto& metric = trial.result.metric;
        if (trial.status() != TrialStatus::Ok || !metric || ranOut.contains(trial.strategy)) {
            continue;
        }
        // Replicas of different sizes compare only by what they predict for the large cluster.
        if (const auto value =
                algorithm == Algorithm::DpEstimation ? trial.result.figure(kProjectedFigure) : metric->value) {
            launches.push_back(
                {trial.number, trial.strategy, *value, metric->relativeError(), trial.result.peakMemoryMib});
        }
    }
    // The probes of the batch do not compete: the last that ran has the largest.
    if (algorithm == Algorithm::Gbs && !launches.empty()) {
        return {launches.back()};
    }
    return launches;
}

const Contender& baselineIn(const Ranking& ranking, const Strategy& firstCompleted, std::span<const TrialRecord> trials,
                            const RunRecord& run)
{
    if (const auto own = std::ranges::find(trials, run.baseline.value_or(0), &TrialRecord::number);
        own != trials.end()) {
        if (const auto found = std::ranges::find(ranking.contenders, own->strategy, &Contender::strategy);
            found != ranking.contenders.end()) {
            return *found;
        }
    }
    return *std::ranges::find(ranking.contenders, firstCompleted, &Contender::strategy);
}

} // namespace

Standings standingsOf(std::span<const TrialRecord> trials, const RunRecord& run)
{
    const std::vector<LaunchResult> launches = soundLaunchesOf(trials, run.algorithm);
    if (launches.empty()) {
        return {};
    }
    const Ranking ranking = rankLaunches(launches, run.metric, run.allowedMemoryMib);
    const auto trialOf = [&](const Contender& contender) {
        return &*std::ranges::find(trials, contender.typicalTrial, &TrialRecord::number);
    };
    const Contender& leader = ranking.contenders.front();
    const Contender& first = baselineIn(ranking, launches.front().strategy, trials, run);
    Standings standings{.winner = trialOf(leader),
                        .baseline = trialOf(first),
                        .winnerLaunches = leader.launches,
                        .winnerMetric = leader.metric,
                        .launchSpread = ranking.launchSpread,
                        .lacksHeadroom = !leader.leavesHeadroom};
    if (ranking.contenders.size() > 1) {
        standings.runnerUp = trialOf(ranking.contenders[1]);
        standings.gainOverRunnerUp = run.metric.gain(leader.metric, ranking.contenders[1].metric);
        standings.gainOverBaseline = run.metric.gain(leader.metric, first.metric);
    }
    for (const Contender& other : std::span(ranking.contenders).subspan(1)) {
        if (!ranking.tiesWithLeader(other)) {
            break;
        }
        standings.tied.push_back(trialOf(other));
    }
    return standings;
}

} // namespace shardtune
