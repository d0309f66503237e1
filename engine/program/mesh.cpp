#include "engine/program/mesh.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

namespace shardtune {
namespace {

std::array<int Coordinates::*, 4> axesIn(RankOrder order)
{
    using C = Coordinates;
    switch (order) {
    case RankOrder::ShardingFirst:
        return {&C::replica, &C::shard, &C::stage, &C::tensor};
    case RankOrder::Megatron:
        return {&C::stage, &C::replica, &C::shard, &C::tensor};
    case RankOrder::Paddle:
        break;
    }
    return {&C::replica, &C::stage, &C::shard, &C::tensor};
}

} // namespace

Mesh::Mesh(const Strategy& strategy, RankOrder order)
    : m_sizes{.replica = strategy.dp, .stage = strategy.pp, .shard = strategy.sharding, .tensor = strategy.mp},
      m_axes(axesIn(order))
{}

int Mesh::ranks() const
{
    return m_sizes.replica * m_sizes.stage * m_sizes.shard * m_sizes.tensor;
}

Coordinates Mesh::coordinatesOf(int rank) const
{
    Coordinates coordinates;
    for (const Axis axis : m_axes | std::views::reverse) {
        coordinates.*axis = rank % m_sizes.*axis;
        rank /= m_sizes.*axis;
    }
    return coordinates;
}

int Mesh::rankAt(const Coordinates& coordinates) const
{
    int rank = 0;
    for (const Axis axis : m_axes) {
        rank = rank * m_sizes.*axis + coordinates.*axis;
    }
    return rank;
}

bool Mesh::spans(Group group, Axis axis)
{
    switch (group) {
    case Group::Tensor:
        return axis == &Coordinates::tensor;
    case Group::Pipeline:
    case Group::Ends:
        return axis == &Coordinates::stage;
    case Group::Replica:
        return axis == &Coordinates::replica;
    case Group::Shard:
        return axis == &Coordinates::shard;
    case Group::Data:
        return axis == &Coordinates::replica || axis == &Coordinates::shard;
    case Group::Model:
        return axis != &Coordinates::replica;
    case Group::World:
        break;
    }
    return true;
}

std::vector<int> Mesh::placesAlong(Axis axis, Group group, const Coordinates& own) const
{
    const int last = m_sizes.*axis - 1;
    if (!spans(group, axis) || last == 0) {
        return {own.*axis};
    }
    if (group == Group::Ends) {
        return own.*axis == 0 || own.*axis == last ? std::vector{0, last} : std::vector{own.*axis};
    }
    std::vector<int> places(last + 1);
    std::iota(places.begin(), places.end(), 0);
    return places;
}

std::vector<int> Mesh::membersOf(Group group, int rank) const
{
    const Coordinates own = coordinatesOf(rank);
    std::vector<int> members = {0};
    for (const Axis axis : m_axes) {
        const std::vector<int> places = placesAlong(axis, group, own);
        std::vector<int> refined;
        for (const int outer : members) {
            for (const int place : places) {
                refined.push_back(outer * m_sizes.*axis + place);
            }
        }
        members = std::move(refined);
    }
    return members;
}

int Mesh::sizeOf(Group group, int rank) const
{
    const Coordinates own = coordinatesOf(rank);
    std::size_t size = 1;
    for (const Axis axis : m_axes) {
        size *= placesAlong(axis, group, own).size();
    }
    return static_cast<int>(size);
}

int Mesh::indexIn(Group group, int rank) const
{
    const std::vector<int> members = membersOf(group, rank);
    return static_cast<int>(std::ranges::find(members, rank) - members.begin());
}

bool Mesh::crossesNodes(Group group, int rank, int gpusPerNode) const
{
    const std::vector<int> members = membersOf(group, rank);
    return members.front() / gpusPerNode != members.back() / gpusPerNode;
}

} // namespace shardtune
