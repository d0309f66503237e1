#include "engine/search/grid_search.h"

#include "engine/space/ordering.h"
#include "engine/space/replica_space.h"

#include <fmt/format.h>

namespace shardtune {

GridSearch::GridSearch(const Config& config, std::vector<Strategy> candidates)
    : m_candidates(std::move(candidates)),
      m_history(config),
      m_prior(config.space.prior),
      m_awaitsBaseline(config.space.needBaseline && config.search.algorithm == Algorithm::Grid),
      m_hasPairs(config.search.estimation.triesOverlap)
{}

Suggestion GridSearch::ask()
{
    Suggestion suggestion{.reason = "every candidate was tried or skipped"};
    while (!suggestion.strategy && m_next < m_candidates.size()) {
        const Strategy& candidate = m_candidates[m_next++];
        if (auto skip = reasonToSkip(candidate)) {
            suggestion.skips.push_back(std::move(*skip));
        } else {
            suggestion.strategy = candidate;
            suggestion.reason = m_awaitsBaseline
                                    ? "the leanest untried candidate, for a baseline"
                                    : fmt::format("candidate {} of {} in grid order", m_next, m_candidates.size());
        }
    }
    return suggestion;
}

std::optional<Skip> GridSearch::reasonToSkip(const Strategy& candidate)
{
    if (isKnown(candidate.extras.valueOf(kShardingOverlap))) {
        if (const auto twin = m_withoutResult.find(singleReplicaOf(candidate)); twin != m_withoutResult.end()) {
            return Skip{candidate, "replica_has_no_result", twin->second, "its single replica gave no result"};
        }
    }
    auto skip = m_history.trySkip(candidate);
    if (skip && m_hasPairs) {
        m_withoutResult[candidate] = skip->becauseOfTrial;
    }
    return skip;
}

void GridSearch::tell(const Observation& observation)
{
    m_history.record(observation);
    if (!observation.metric) {
        m_withoutResult[observation.strategy] = observation.trial;
    }
    if (m_awaitsBaseline && observation.status == TrialStatus::Ok) {
        m_awaitsBaseline = false;
        const std::span<Strategy> untried = std::span(m_candidates).subspan(m_next);
        sortLargestMicroBatchFirst(untried);
        movePriorFirst(untried, m_prior);
    }
}

} // namespace shardtune
