#pragma once

#include "engine/cost/data_traffic.h"

#include <span>

namespace shardtune {

/// A stage's own time, without waiting for other stages.
struct StageTime {
    // For one micro batch, over all its pieces.
    double forward = 0;
    double backward = 0;
    double handovers = 0;
    double dataInPasses = 0;
    double launchWait = 0;
    // Once a step.
    double beforeUpdate = 0;
    double update = 0;
    double afterUpdate = 0;
};

/// `updatedWeights` is how many weights the stage's most loaded rank updates.
StageTime timeStage(const Composition& composition, const DataTraffic& traffic, const StageKind& stage,
                    double updatedWeights);

/// The length of the step: its longest path through the pipeline's schedule. `stages` has one for each kind.
double timeStep(const Composition& composition, const DataTraffic& traffic, std::span<const StageTime> stages);

/// Where a stage's step goes. The parts add up to `stepSeconds`.
TimeParts partsOfStep(const Composition& composition, const StageKind& stage, const StageTime& time,
                      double stepSeconds);

} // namespace shardtune
