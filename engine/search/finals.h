#pragma once

#include "engine/search/ranking.h"
#include "engine/search/search.h"

#include <deque>
#include <optional>

namespace shardtune {

/// The end of a guided search: close leaders are launched again, in turn, so that a drift of the cluster touches all
/// alike.
class Finals {
public:
    /// `launchesEach` counts those that each has had. `leadersLuck` is the fraction by which the leader beat its
    /// forecast: a lead that small may be no more than that.
    Finals(const Ranking& ranking, int launchesEach, double leadersLuck);

    /// Nothing once all are done, and from the start where the lead is clear.
    std::optional<Suggestion> next();
    /// Counts a launch that was not asked for here.
    void claim(const Strategy& strategy);
    const std::deque<Suggestion>& queue() const { return m_queue; }

private:
    std::deque<Suggestion> m_queue;
};

} // namespace shardtune
