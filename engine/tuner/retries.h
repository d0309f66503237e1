#pragma once

#include "engine/search/search.h"

#include <deque>

namespace shardtune {

/// The trials that lost their nodes, and are to run again because their strategy is not to blame.
class Retries {
public:
    /// False if the strategy has lost its nodes so often that it may be the cause after all.
    bool add(const Strategy& strategy, int lostTrial);
    std::optional<Suggestion> takeNext();

private:
    std::vector<Strategy> m_losses;
    std::deque<Suggestion> m_waiting;
};

} // namespace shardtune
