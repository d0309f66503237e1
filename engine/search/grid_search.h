#pragma once

#include "engine/search/history_rules.h"

namespace shardtune {

/// Tries the candidates in their order, except those that the history rules skip.
class GridSearch final : public Search {
public:
    GridSearch(const Config& config, std::vector<Strategy> candidates);

    Suggestion ask() override;
    void tell(const Observation& observation) override;

private:
    std::optional<Skip> reasonToSkip(const Strategy& candidate);

    std::vector<Strategy> m_candidates;
    std::size_t m_next = 0;
    HistoryRules m_history;
    std::vector<Pattern> m_prior;
    bool m_awaitsBaseline;
    bool m_hasPairs;
    /// With the trial that is the cause.
    std::unordered_map<Strategy, int, StrategyHash> m_withoutResult;
};

} // namespace shardtune
