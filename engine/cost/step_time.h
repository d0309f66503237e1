#pragma once

#include "engine/cost/data_traffic.h"
#include "engine/cost/offload.h"

#include <span>

namespace shardtune {

/// A stage's own time, without its transfers and without waiting for other stages.
struct StageTime {
    /// For one micro batch. This includes the next three, and the passes of `offload`.
    StagePasses passes;
    double dataInPasses = 0;
    double launchWait = 0;
    double waitShare = 0;
    OffloadSeconds offload;
    // Once a step.
    double beforeUpdate = 0;
    double update = 0;
    double afterUpdate = 0;
    /// What the next step's first forward pass leaves exposed of gathering the updated weights.
    double gatherShare = 1;
};

StageTime timeStage(const Composition& composition, const DataTraffic& traffic, const StageContents& stage,
                    const StageWeights& weights);

/// The time for which a stage's transfer of one activation or gradient holds it up.
double transferSeconds(const Composition& composition, bool isFar);

/// Adds each stage's point-to-point transfers to its passes. `distinct` has an entry for each of the distinct contents.
void timePassesWithTransfers(const Composition& composition, std::span<const StageTime> distinct,
                             std::vector<StagePasses>& stages);

/// The step time. It is `exact` by the longest path through the schedule's actions, and otherwise by a closed form that
/// is a hundred times as fast.
double timeStep(const Composition& composition, const DataTraffic& traffic, std::span<const StageTime> distinct,
                std::span<const StagePasses> stages, bool exact);

/// The breakdown of a stage's step. The parts add up to `stepSeconds`.
TimeParts partsOfStep(const Composition& composition, const StageContents& stage, const StageTime& time,
                      StagePasses withTransfers, double stepSeconds);

} // namespace shardtune
