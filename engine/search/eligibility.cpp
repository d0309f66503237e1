#include "engine/search/eligibility.h"

#include "engine/core/text.h"

namespace shardtune {
namespace {

/// A trial that was cancelled or lost its nodes says nothing of its strategy.
bool isFailure(TrialStatus status)
{
    using enum TrialStatus;
    return status != Running && status != Ok && status != StoppedEarly && status != Cancelled && status != Interrupted;
}

} // namespace

LaunchResult launchResultOf(const Observation& trial)
{
    return {trial.trial, trial.strategy, trial.metric.value(), trial.metricError, trial.peakMemoryMib};
}

Eligibility eligibilityOf(std::span<const Observation> trials)
{
    LossCheck losses = compareLosses(trials);
    Eligibility eligibility{.lossDoubt = std::move(losses.doubt)};
    for (const Observation& trial : trials) {
        if (isFailure(trial.status)) {
            eligibility.ruledOut.try_emplace(
                trial.strategy, RuledOut{trial.strategy, trial.trial,
                                         concat("a launch of it ended as ", kTrialStatusNames[trial.status])});
        }
    }
    for (const RuledOut& farOff : losses.farOff) {
        eligibility.ruledOut.try_emplace(farOff.strategy, farOff);
    }
    for (const Observation& trial : trials) {
        if (trial.status == TrialStatus::Ok && trial.metric && !eligibility.ruledOut.contains(trial.strategy)) {
            eligibility.launches.push_back(launchResultOf(trial));
        }
    }
    return eligibility;
}

} // namespace shardtune
