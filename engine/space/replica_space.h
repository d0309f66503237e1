#pragma once

#include "engine/space/space.h"

namespace shardtune {

/// The trials of `dp_estimation`: one replica of each candidate of the large cluster, and then, if `sharding_overlap`
/// is set, each of them sharded over the real cluster with overlap off and on. Throws InputError.
Space replicaSpaceOf(const Config& config, const RemovalVisitor& visitRemoved);

/// The strategy on the whole of the large cluster.
Strategy withAllReplicas(const Strategy& replica, const Config& config);

/// The strategy with its replicas taken away.
Strategy singleReplicaOf(Strategy strategy);

} // namespace shardtune
