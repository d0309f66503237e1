#include "engine/cost/link.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

constexpr double kMicro = 1e-6;
/// What NCCL's own model charges for any call.
constexpr double kCallSeconds = 8 * kMicro;

double trafficOf(const Constants& constants, Group group)
{
    switch (group) {
    case Group::Tensor:
        return constants.tensorTraffic;
    case Group::Pipeline:
        return constants.pipelineTraffic;
    case Group::Context:
    case Group::Expert:
        return 1;
    default:
        return constants.dataTraffic;
    }
}

Collective asBenchmarked(Collective collective)
{
    return collective == Collective::Send || collective == Collective::Receive ? Collective::SendReceive : collective;
}

} // namespace

Link::Link(const Setting& setting, Group group, Spread spread)
    : m_machine(&setting.machine), m_spread(spread), m_traffic(trafficOf(setting.constants, group))
{
    if (spread.ranks == 1) {
        return;
    }
    const Constants& constants = setting.constants;
    const double insideHop = constants.linkHopUs * kMicro;
    m_hopSeconds = insideHop + (crossesNodes() ? constants.networkHopUs * kMicro : 0);
    m_ringSeconds = (spread.ranks - 1) * m_hopSeconds;
    m_allReduceSeconds = 2 * m_ringSeconds;
    m_secondsPerByte =
        (1 + constants.linkSmallGroup / (spread.ranks - 1)) / (m_machine->linkRate * constants.linkEfficiency);
    if (!crossesNodes()) {
        return;
    }
    // Across nodes, NCCL all-reduces over a tree. The groups on a node share its network equally.
    m_allReduceSeconds = 2 * ((spread.perNode - 1) * insideHop + std::log2(spread.nodes()) * m_hopSeconds);
    const double ownRate =
        m_machine->networkRate * constants.networkEfficiency * spread.perNode / m_machine->gpusPerNode;
    m_secondsPerByte = std::max(m_secondsPerByte, std::pow(spread.nodes() / 2.0, constants.congestion) / ownRate);
}

double Link::busBytes(Collective collective, double bytes) const
{
    // A ring leaves a node once, but in an all-to-all every rank there sends most of its bytes away.
    if (collective == Collective::AllToAll && crossesNodes()) {
        return bytes * m_spread.perNode * (m_spread.ranks - m_spread.perNode) / m_spread.ranks;
    }
    return bytes * busFactor(asBenchmarked(collective), m_spread.ranks);
}

double Link::seconds(Collective collective, double bytes, double messages) const
{
    if (m_spread.ranks == 1 || bytes <= 0) {
        return 0;
    }
    if (!m_machine->measuredLinks.empty()) {
        if (const auto measured = measuredSeconds(collective, m_traffic * bytes / messages)) {
            return messages * *measured;
        }
    }
    const double latency = collective == Collective::AllReduce
                               ? m_allReduceSeconds
                               : (collective == Collective::AllToAll ? m_hopSeconds : m_ringSeconds);
    return messages * (kCallSeconds + latency) + m_traffic * busBytes(collective, bytes) * m_secondsPerByte;
}

/// From the measured curve of that span which is most like this group: the size at which its links carried as much.
std::optional<double> Link::measuredSeconds(Collective collective, double bytes) const
{
    const std::string_view name = kCollectiveNames[asBenchmarked(collective)];
    const LinkFit* nearest = nullptr;
    const auto distance = [&](const LinkFit& fit) {
        return std::pair(fit.collective != name, std::abs(fit.ranks - m_spread.ranks));
    };
    for (const LinkFit& fit : m_machine->measuredLinks) {
        // The collectives that go round a ring have much the same bus bandwidth, and stand in for any other.
        const auto kind = kCollectiveNames.find(fit.collective);
        const bool applies = (fit.nodes > 1) == crossesNodes() && fit.ranks > 1 &&
                             (fit.collective == name || kind <= Collective::ReduceScatter) && kind;
        if (applies && (nearest == nullptr || distance(fit) < distance(*nearest))) {
            nearest = &fit;
        }
    }
    if (nearest == nullptr) {
        return std::nullopt;
    }
    Link measured = *this;
    measured.m_spread = {nearest->ranks, std::max(1, nearest->ranks / nearest->nodes)};
    const double networkShare = crossesNodes() ? static_cast<double>(m_spread.perNode) / measured.m_spread.perNode : 1;
    const double equivalent =
        busBytes(collective, bytes) / networkShare / measured.busBytes(*kCollectiveNames.find(nearest->collective), 1);
    const double furtherHops = collective == Collective::AllReduce ? 0 : std::max(0, m_spread.ranks - nearest->ranks);
    return nearest->model.microseconds(equivalent) * kMicro + furtherHops * m_hopSeconds;
}

GroupLinks linksOf(const Setting& setting, const Strategy& strategy)
{
    const Mesh mesh(strategy, setting.job.options.rankOrder);
    GroupLinks links;
    for (std::size_t index = 0; index < links.size(); ++index) {
        const auto group = static_cast<Group>(index);
        const Spread spread = mesh.spreadOf(group, setting.machine.gpusPerNode);
        links[index] = group == Group::Pipeline && spread.ranks > 1 ? handoverLink(setting, spread.nodes() > 1)
                                                                    : Link(setting, group, spread);
    }
    return links;
}

Link handoverLink(const Setting& setting, bool crossesNodes)
{
    return {setting, Group::Pipeline, {2, crossesNodes ? 1 : 2}};
}

} // namespace shardtune
