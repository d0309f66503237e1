#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// The config under which one strategy is launched. It has only that strategy's `sharding_overlap` entries, and under
/// `gbs` and `dp_estimation` the trial's own batch and share of the cluster.
Config configForTrial(Config config, const Strategy& strategy);

bool hasOverlapEntries(const Config& config);

/// Which entry of `sharding_overlap` a strategy takes.
std::string overlapCaseOf(const Strategy& strategy);

/// The GPUs that hold one copy of the model.
int replicaGpusOf(const Strategy& strategy);

/// The fewest nodes of the cluster that hold that many ranks in equal shares, if any do.
std::optional<int> nodesFor(int gpus, const Cluster& cluster);

} // namespace shardtune
