#pragma once

#include "engine/program/program.h"

namespace shardtune {

/// Parameters that are sharded as one, and this rank's piece of them.
struct ShardUnit {
    /// The whole: a flat tensor of which the parameters are views, or under whole-parameter owners a single one.
    Parameter whole;
    /// The sharding rank that has all of it. Empty: each has an equal slice.
    std::optional<int> owner;
    std::int64_t pieceStart = 0;
    std::int64_t pieceElements = 0;
};

/// In the flat style, the weights of a layer for which this is the same make one unit.
std::string_view flatUnitOf(const Program& program, TensorId id);

/// Groups the program's parameters in the job's sharding style, packing them where that is flat.
std::vector<ShardUnit> formShardUnits(Program& program);

} // namespace shardtune
