#include "engine/store/standings.h"

#include <cmath>
#include <utility>

namespace shardtune {
namespace {

double standardErrorOf(const MetricSummary& summary)
{
    // A median is this much less certain than a mean.
    constexpr double kMedianFactor = 1.253;
    return kMedianFactor * summary.spread.value_or(0) / std::sqrt(summary.count);
}

} // namespace

Standings standingsOf(std::span<const TrialRecord> trials, const Metric& metric)
{
    Standings standings;
    for (const TrialRecord& trial : trials) {
        if (trial.status() != TrialStatus::Ok || !trial.result.metric) {
            continue;
        }
        const auto beats = [&](const TrialRecord* other) {
            return other == nullptr || metric.isBetter(trial.result.metric->value, other->result.metric->value);
        };
        if (standings.baseline == nullptr) {
            standings.baseline = &trial;
        }
        if (beats(standings.winner)) {
            standings.runnerUp = std::exchange(standings.winner, &trial);
        } else if (beats(standings.runnerUp)) {
            standings.runnerUp = &trial;
        }
    }
    if (standings.runnerUp != nullptr) {
        const MetricSummary& first = *standings.winner->result.metric;
        const MetricSummary& second = *standings.runnerUp->result.metric;
        standings.gainOverRunnerUp = metric.gain(first.value, second.value);
        standings.gainOverBaseline = metric.gain(first.value, standings.baseline->result.metric->value);
        standings.leadIsWithinNoise =
            std::abs(first.value - second.value) <= 2 * std::hypot(standardErrorOf(first), standardErrorOf(second));
    }
    return standings;
}

} // namespace shardtune
