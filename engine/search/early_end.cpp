#include "engine/search/early_end.h"

#include "engine/base/text.h"
#include "engine/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

double shortfallOf(const Observation& trial, const Contender& leader, const Metric& metric)
{
    return -metric.gain(trial.metric.value(), leader.figure).value_or(0);
}

/// The steps that a trial gets before it may be stopped. A flat warm-up looks like a settled trial, so the number comes
/// from the warm-ups and lengths of finished trials.
int stepsBeyondWarmUp(std::span<const Observation> finished)
{
    constexpr int kLeastSteps = 16;
    constexpr int kMostForLength = 100;
    int steps = kLeastSteps;
    for (const Observation& trial : finished) {
        if (trial.status == TrialStatus::Ok) {
            const int length = trial.warmUpSteps + trial.steadySteps;
            steps = std::max({steps, 2 * trial.warmUpSteps, std::min(2 * length / 3, kMostForLength)});
        }
    }
    return steps;
}

/// Whether the trial trails by more than step noise and launch-to-launch variation can explain.
bool isClearlySlower(const Observation& trial, const Contender& leader, const Metric& metric)
{
    constexpr double kClearLoss = 0.1;
    return shortfallOf(trial, leader, metric) > kClearLoss + 3 * std::hypot(trial.metricError, leader.metricError);
}

} // namespace

std::optional<std::string> reasonToEndEarly(const Observation& soFar, const Contender& leader,
                                            std::span<const Observation> finished, const Metric& metric)
{
    constexpr int kLeastSteadySteps = 8;
    if (soFar.drift != 0 || soFar.steadySteps < kLeastSteadySteps ||
        soFar.warmUpSteps + soFar.steadySteps < stepsBeyondWarmUp(finished) ||
        !isClearlySlower(soFar, leader, metric)) {
        return std::nullopt;
    }
    return fmt::format("{} slower than the best after {}",
                       formatShare(std::min(shortfallOf(soFar, leader, metric), 0.99)),
                       counted(soFar.steadySteps, "steady step"));
}

} // namespace shardtune
