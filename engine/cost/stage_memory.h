#pragma once

#include "engine/cost/composition.h"

namespace shardtune {

struct StageMemory {
    MemoryParts parts;
    /// As in Estimate.
    double kernelErrorBytes = 0;
};

/// The most weights that one sharding rank of a stage gets, where each parameter goes whole to the least loaded.
double mostOwnedWeights(const Composition& composition, const StageKind& stage);

/// Of the stage's fullest rank, which updates `updatedWeights`.
StageMemory memoryOfStage(const Composition& composition, int stage, double updatedWeights);

} // namespace shardtune
