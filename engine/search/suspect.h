#pragma once

#include "engine/plan/dimension.h"

#include <optional>
#include <span>
#include <vector>

namespace shardtune {

/// What may be to blame for a trial's failure or slowness: one of its settings, or the job itself.
struct Suspect {
    /// Null if the suspect is the job itself or an extra.
    const Dimension* dimension = nullptr;
    /// The dimension's suspected value. Empty means any count above 1.
    std::optional<int> code;
    /// Set instead of `dimension` for a setting that the config declares.
    std::optional<Extras::Setting> extra;

    bool isTheJob() const { return dimension == nullptr && !extra; }
    bool isPartOf(const Strategy& strategy) const;

    bool operator==(const Suspect&) const = default;
};

/// The suspects that are part of a strategy, the job first. Only `searched` dimensions count, as a constant one cannot
/// be told from the job.
std::vector<Suspect> suspectsIn(const Strategy& strategy, std::span<const Dimension* const> searched);

} // namespace shardtune
