#pragma once

#include "engine/core/dimension.h"

#include <optional>
#include <span>
#include <vector>

namespace shardtune {

/// The chance that a strategy does not fail for a reason other than memory, such as a setting that the script refuses.
///
/// The suspects of a failure are the job itself, bad luck, and each of the strategy's settings. They share the blame by
/// how many failures each would explain, and a suspect that was part of a trial that ran is all but cleared.
class FailureBelief {
public:
    /// The candidates must outlive it.
    explicit FailureBelief(std::span<const Strategy> candidates) : m_candidates(candidates) {}

    void learn(const Strategy& strategy, bool failed);
    double chanceToRun(const Strategy& strategy) const;

private:
    struct Suspect {
        /// Null for the job itself.
        const Dimension* dimension = nullptr;
        /// Empty for any count above 1.
        std::optional<int> code;
        /// In place of a dimension.
        std::optional<Extras::Setting> extra;
        double blame = 0;

        bool isPartOf(const Strategy& strategy) const;
    };

    void accuse(const Suspect& suspect);
    void shareBlame();

    std::span<const Strategy> m_candidates;
    /// The others cannot be told from the job itself. Found at the first failure, since a plan has no use for them.
    std::vector<const Dimension*> m_searched;
    std::vector<Suspect> m_suspects;
    std::vector<Strategy> m_ran;
    std::vector<Strategy> m_failed;
};

} // namespace shardtune
