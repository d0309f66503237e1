#pragma once

#include "engine/search/suspect.h"

#include <span>
#include <vector>

namespace shardtune {

/// Surrogate for failures other than out-of-memory, such as a setting that the script refuses.
///
/// A failure may come from the job itself, from chance or from one of the strategy's settings. Each such suspect gets a
/// probability, which rises with the failures it would explain and nearly vanishes once a trial with it runs.
class FailureSurrogate {
public:
    /// `candidates` must outlive this object.
    explicit FailureSurrogate(std::span<const Strategy> candidates) : m_candidates(candidates) {}

    void learn(const Strategy& strategy, bool failed);
    double chanceToRun(const Strategy& strategy) const;

private:
    struct Accused : Suspect {
        double blame = 0;
    };

    void shareBlame();

    std::span<const Strategy> m_candidates;
    /// The dimensions that vary among the candidates. Filled at the first failure, since a plan does not need them.
    std::vector<const Dimension*> m_searched;
    std::vector<Accused> m_suspects;
    std::vector<Strategy> m_ran;
    std::vector<Strategy> m_failed;
};

} // namespace shardtune
