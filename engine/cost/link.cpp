#include "engine/cost/link.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace shardtune {
namespace {

constexpr double kMicro = 1e-6;

double trafficOf(const Constants& constants, Group group)
{
    switch (group) {
    case Group::Tensor:
        return constants.tensorTraffic;
    case Group::Expert:
        return constants.expertTraffic;
    case Group::Pipeline:
    case Group::Context:
    case Group::ExpertTensor:
        return 1;
    default:
        return constants.dataTraffic;
    }
}

/// A transport's bus bandwidth and latency, over InfiniBand's.
std::pair<double, double> factorsOf(const Machine& machine, const Constants& constants)
{
    switch (machine.transport) {
    case Transport::Roce:
        return {constants.roceBandwidth, 1};
    case Transport::Efa:
        return {constants.efaBandwidth, constants.efaLatency};
    case Transport::HostRdma:
        return {constants.hostRdmaBandwidth, 1};
    case Transport::Tcp:
        return {std::min(1.0, constants.tcpGbPerSecond * 1e9 / (machine.networkRate * constants.networkEfficiency)),
                constants.tcpLatency};
    case Transport::InfiniBand:
        break;
    }
    return {1, 1};
}

Collective asBenchmarked(Collective collective)
{
    return collective == Collective::Send || collective == Collective::Receive ? Collective::SendReceive : collective;
}

/// On the group's outermost tier of links.
double busBytesOf(Collective collective, const Spread& spread, double bytes)
{
    // A ring leaves a domain once, but in an all-to-all every rank there sends most of its bytes away.
    if (collective == Collective::AllToAll && spread.domains() > 1) {
        return bytes * spread.perDomain * (spread.ranks - spread.perDomain) / spread.ranks;
    }
    return bytes * busFactor(collective, spread.ranks);
}

/// How long a group takes for a bus byte, against other groups of its span on the same links.
double slownessOf(const CostInputs& inputs, const Spread& spread)
{
    const Machine& machine = inputs.machine;
    if (spread.domains() == 1) {
        return 1 + inputs.constants.linkSmallGroup / (spread.ranks - 1);
    }
    // A rack has more network adapters than one GPU's NVLink can feed.
    const double mostAdapters = machine.gpusPerNode * std::max(1.0, machine.linkRate / machine.networkRate);
    const double adapters = std::min<double>(spread.perDomain, std::max<double>(spread.perNode, mostAdapters));
    return std::pow(spread.domains() / 2.0, inputs.constants.congestion) / adapters;
}

} // namespace

Link::Link(const CostInputs& inputs, Group group, Spread spread, LinkLedger* ledger)
    : m_group(group), m_spread(spread), m_ledger(ledger), m_traffic(trafficOf(inputs.constants, group))
{
    if (spread.ranks == 1) {
        return;
    }
    matchCurves(inputs);
    const Machine& machine = inputs.machine;
    const Constants& constants = inputs.constants;
    const auto [bandwidth, latency] = factorsOf(machine, constants);
    m_callSeconds = constants.linkCallUs * kMicro;
    const double insideHop = constants.linkHopUs * kMicro;
    m_hopSeconds = insideHop + (crossesNetwork() ? constants.networkHopUs * latency * kMicro : 0);
    m_ringSeconds = (spread.ranks - 1) * m_hopSeconds;
    // NCCL all-reduces along a chain inside each node, and over a tree across the nodes.
    const double levelsAcross = std::log2(spread.domains());
    const double hopsInside = spread.perNode - 1 + (std::log2(spread.nodes()) - levelsAcross);
    m_allReduceSeconds = 2 * (hopsInside * insideHop + levelsAcross * m_hopSeconds);
    m_domainSecondsPerByte =
        (1 + constants.linkSmallGroup / (spread.ranks - 1)) / (machine.linkRate * constants.linkEfficiency);
    if (crossesNetwork()) {
        // Each of the group's GPUs in a domain brings its share of its node's network.
        const double ownRate =
            machine.networkRate * constants.networkEfficiency * bandwidth * spread.perDomain / machine.gpusPerNode;
        m_networkSecondsPerByte = std::pow(spread.domains() / 2.0, constants.congestion) / ownRate;
    }
}

void Link::matchCurves(const CostInputs& inputs)
{
    for (const MeasuredCurve& curve : inputs.machine.measuredLinks.curves) {
        if (curve.supports(m_spread)) {
            const double slower = slownessOf(inputs, m_spread) / slownessOf(inputs, curve.spread());
            m_matches.push_back({&curve, slower / busBytesOf(curve.collective(), curve.spread(), 1)});
        }
    }
    std::ranges::sort(m_matches, {}, [&](const Match& match) {
        const Spread measured = match.curve->spread();
        return std::tuple(std::abs(measured.nodes() - m_spread.nodes()), measured.perNode, match.curve);
    });
}

double Link::seconds(Collective collective, double bytes, double messages) const
{
    if (m_spread.ranks == 1 || bytes <= 0) {
        return 0;
    }
    PricedMessage message{m_group, m_spread, asBenchmarked(collective), bytes / messages};
    const double each = priceByCurves(message, std::min(messages, 1.0));
    if (m_ledger != nullptr) {
        m_ledger->use |= message.use;
        if (m_ledger->messages != nullptr) {
            m_ledger->messages->push_back(message);
        }
    }
    return messages * each;
}

double Link::nominalSeconds(Collective collective, double bytes) const
{
    const double latency = collective == Collective::AllReduce
                               ? m_allReduceSeconds
                               : (collective == Collective::AllToAll ? m_hopSeconds : m_ringSeconds);
    // The tiers work at the same time, so the slower one sets the pace.
    const double inDomain = bytes * busFactor(collective, m_spread.ranks) * m_domainSecondsPerByte;
    const double onNetwork = busBytesOf(collective, m_spread, bytes) * m_networkSecondsPerByte;
    return m_callSeconds + latency + m_traffic * std::max(inDomain, onNetwork);
}

/// The best curve sets the price. Past the edge of its sizes, the next best and at last the nominal rate take over bit
/// by bit, in a weighted geometric mean.
double Link::priceByCurves(PricedMessage& message, double filledShare) const
{
    const Collective collective = message.collective;
    double price = 1;
    double left = 1;
    for (const Likeness likeness : {Likeness::Same, Likeness::Mirrored, Likeness::SameRing}) {
        for (const auto& [curve, sizeFactor] : m_matches) {
            if (curve->likenessTo(collective) != likeness) {
                continue;
            }
            const double size = m_traffic * busBytesOf(collective, m_spread, message.bytes) * sizeFactor;
            const double weight = left * std::max(curve->weightAt(size), curve->weightAt(size * filledShare));
            if (weight == 0) {
                continue;
            }
            const bool goesRoundARing = collective != Collective::AllReduce && collective <= Collective::Reduce;
            const int furtherHops = goesRoundARing ? std::max(0, m_spread.ranks - curve->spread().ranks) : 0;
            const double measured = curve->microseconds(size) * kMicro + furtherHops * m_hopSeconds;
            price *= weight == 1 ? measured : std::pow(measured, weight);
            left -= weight;
            message.measuredShare = 1 - left;
            message.use.benchmarks |= std::uint64_t{1} << curve->source();
            if (left == 0) {
                return price;
            }
        }
    }
    message.use.hasNominal = true;
    const double nominal = nominalSeconds(collective, message.bytes);
    return left == 1 ? nominal : price * std::pow(nominal, left);
}

GroupLinks linksOf(const CostInputs& inputs, const Mesh& mesh, LinkLedger* ledger)
{
    GroupLinks links;
    for (std::size_t index = 0; index < links.size(); ++index) {
        const auto group = static_cast<Group>(index);
        const Spread spread = mesh.spreadOf(group, inputs.machine.gpusPerNode, inputs.machine.gpusPerDomain);
        links[index] = group == Group::Pipeline && spread.ranks > 1
                           ? transferLink(inputs, spread.nodes() > 1, spread.domains() > 1, ledger)
                           : Link(inputs, group, spread, ledger);
    }
    return links;
}

Link transferLink(const CostInputs& inputs, bool crossesNodes, bool crossesNetwork, LinkLedger* ledger)
{
    return {inputs, Group::Pipeline, {2, crossesNodes ? 1 : 2, crossesNetwork ? 1 : 2}, ledger};
}

} // namespace shardtune
