#pragma once

#include "engine/cost/setting.h"
#include "engine/program/mesh.h"

#include <array>
#include <optional>

namespace shardtune {

/// The way by which one kind of group communicates.
class Link {
public:
    Link() = default;
    /// The setting must outlive it.
    Link(const Setting& setting, Group group, Spread spread);

    /// For `bytes` in all, sent as that many equal messages. Sizes are as nccl-tests counts them.
    double seconds(Collective collective, double bytes, double messages = 1) const;

    const Spread& spread() const { return m_spread; }
    bool crossesNodes() const { return m_spread.perNode < m_spread.ranks; }
    /// Whether a benchmark stands in for the nominal rate.
    bool isMeasured() const { return measuredSeconds(Collective::AllReduce, 1).has_value(); }

private:
    std::optional<double> measuredSeconds(Collective collective, double bytes) const;
    double busBytes(Collective collective, double bytes) const;

    const Machine* m_machine = nullptr;
    Spread m_spread;
    /// What the framework sends, over what the program does.
    double m_traffic = 1;
    /// The latency of one message: point to point, once round a ring, and of an all-reduce.
    double m_hopSeconds = 0;
    double m_ringSeconds = 0;
    double m_allReduceSeconds = 0;
    double m_secondsPerByte = 0;
};

using GroupLinks = std::array<Link, kGroupNames.names.size()>;

/// By group. The pipeline's is that of its worst placed hand-over.
GroupLinks linksOf(const Setting& setting, const Strategy& strategy);

inline const Link& linkOf(const GroupLinks& links, Group group)
{
    return links[static_cast<std::size_t>(group)];
}

/// From one stage to the next.
Link handoverLink(const Setting& setting, bool crossesNodes);

} // namespace shardtune
