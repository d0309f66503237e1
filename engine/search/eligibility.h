#pragma once

#include "engine/search/loss_check.h"
#include "engine/search/ranking.h"

#include <unordered_map>

namespace shardtune {

/// Which strategies may win. The search and the stored standings both go by it.
struct Eligibility {
    std::unordered_map<Strategy, RuledOut, StrategyHash> ruledOut;
    /// The trials that ran their full length, of all other strategies.
    std::vector<LaunchResult> launches;
    /// As in LossCheck.
    std::string lossDoubt;
};

/// A strategy is ruled out if any launch of it failed, as it would again in a long training, if one ended before its
/// time without a word, or if its loss is far off.
Eligibility eligibilityOf(std::span<const Observation> trials, const Metric& metric);

LaunchResult launchResultOf(const Observation& trial);

} // namespace shardtune
