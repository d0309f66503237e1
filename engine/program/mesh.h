#pragma once

#include "engine/core/job.h"

#include <array>

namespace shardtune {

/// A kind of process group: the ranks that differ from one another only in the ways named.
enum class Group {
    Tensor,
    Pipeline,
    /// Along dp alone: they hold the same shard.
    Replica,
    /// Along sharding and cp: they divide the optimizer state.
    Shard,
    /// Along dp, sharding and cp: they see different tokens.
    Data,
    /// The first and last stage, which both hold a tied embedding.
    Ends,
    /// Along all but dp: together they hold the gradient once.
    Model,
    World,
    Context,
    /// Neighbours in Data that hold each expert once between them.
    Expert,
    /// Those of Data, and of Shard, that hold the same experts.
    ExpertData,
    ExpertShard,
};
inline constexpr auto kGroupNames = enumNames<Group>("tensor", "pipeline", "replica", "shard", "data", "ends", "model",
                                                     "world", "context", "expert", "expert_data", "expert_shard");

/// A rank's place along each axis.
struct Coordinates {
    int replica = 0;
    int stage = 0;
    int shard = 0;
    int tensor = 0;
    int context = 0;

    bool operator==(const Coordinates&) const = default;
};

/// How a group lies on the cluster.
struct Spread {
    int ranks = 1;
    /// Of its members, on each node that has any.
    int perNode = 1;

    int nodes() const { return (ranks + perNode - 1) / perNode; }
};

/// The grid that the ranks fill, row by row, in a framework's order of axes.
class Mesh {
public:
    Mesh(const Strategy& strategy, RankOrder order);

    int ranks() const;
    Coordinates coordinatesOf(int rank) const;
    int rankAt(const Coordinates& coordinates) const;

    /// The group of that kind which holds the rank, in ascending order. A middle stage is alone in its Ends.
    std::vector<int> membersOf(Group group, int rank) const;
    int sizeOf(Group group, int rank) const;
    /// The rank's position among the members.
    int indexIn(Group group, int rank) const;
    bool crossesNodes(Group group, int rank, int gpusPerNode) const;
    /// For the worst placed group of that kind, without listing its members.
    Spread spreadOf(Group group, int gpusPerNode) const;

private:
    using Axis = int Coordinates::*;

    static bool spans(Group group, Axis axis);
    std::vector<int> placesAlong(Axis axis, Group group, const Coordinates& own) const;

    Coordinates m_sizes;
    /// The slowest first.
    std::array<Axis, 5> m_axes;
    int m_expertRanks;
};

} // namespace shardtune
