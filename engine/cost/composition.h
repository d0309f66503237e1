#pragma once

#include "engine/cost/layer_times.h"
#include "engine/cost/layout.h"

#include <optional>

namespace shardtune {

/// The cached pieces from which one strategy's stages are composed.
struct Composition {
    const Setting& setting;
    const Prices& prices;
    /// With the strategy.
    const Job& job;
    const Sketch& sketch;
    const LayerTimes& times;
    const Layout& layout;
    int microBatches;

    int shardingStage() const { return job.strategy.effectiveStage(); }
    bool hasOwners() const { return job.options.shardingStyle == ShardingStyle::Owner; }
    bool overlapsSharding() const { return job.options.overlapSharding && !hasOwners(); }
    /// The mode, where the gradients of unsharded replicas have to be brought together.
    std::optional<GradientSync> gradientSync() const
    {
        return job.strategy.dp > 1 && shardingStage() == 0 ? std::optional(job.strategy.gradientSync) : std::nullopt;
    }

    const Link& link(Group group) const { return linkOf(layout.links, group); }

    /// The weights that a layer reads, its own or not.
    WeightCount weightsUsedBy(int kind) const
    {
        return sketch.layers[kind].weights + (kind == Head ? sketch.tiedTable : WeightCount());
    }

    /// One sharding rank's even share.
    double pieceOf(const WeightCount& weights) const
    {
        return weights.common.weights / link(Group::Shard).spread().ranks +
               weights.ofExperts.weights / link(Group::ExpertShard).spread().ranks;
    }
};

} // namespace shardtune
