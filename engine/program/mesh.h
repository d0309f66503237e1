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
    Shard,
    /// Along dp and sharding: they see different data.
    Data,
    /// The first and last stage, which both hold a tied embedding.
    Ends,
    /// Along all but dp: together they hold the gradient once.
    Model,
    World,
};
inline constexpr auto kGroupNames =
    enumNames<Group>("tensor", "pipeline", "replica", "shard", "data", "ends", "model", "world");

/// A rank's place along each axis.
struct Coordinates {
    int replica = 0;
    int stage = 0;
    int shard = 0;
    int tensor = 0;

    bool operator==(const Coordinates&) const = default;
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

private:
    using Axis = int Coordinates::*;

    static bool spans(Group group, Axis axis);
    std::vector<int> placesAlong(Axis axis, Group group, const Coordinates& own) const;

    Coordinates m_sizes;
    /// The slowest first.
    std::array<Axis, 4> m_axes;
};

} // namespace shardtune
