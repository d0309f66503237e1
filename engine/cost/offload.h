#pragma once

#include "engine/cost/composition.h"

namespace shardtune {

/// The share of the layers' saved activations that wait in the host's memory.
double offloadedShareOf(const Job& job);

/// The share of the weights whose optimizer state and update are on the host.
double optimizerShareOnHost(const Job& job);

/// The time that a stage waits for its host.
struct OffloadSeconds {
    /// In each pass of a micro batch.
    double forward = 0;
    double backward = 0;
    /// Once a step, where the host runs the optimizer.
    double update = 0;
};

/// Transfers run beside the `passes`, so only what outlasts them counts.
OffloadSeconds timeOffload(const Composition& composition, const StageContents& stage, const StageWeights& weights,
                           StagePasses passes);

} // namespace shardtune
