#pragma once

#include "engine/core/dimension.h"

#include <set>

namespace shardtune {

/// A value that holds one of these is written in double quotes.
inline constexpr std::string_view kTermSeparators = " ,\t\r\n";

/// A strategy as far as a text spells it out.
struct StrategyTerms {
    /// What the text leaves open has its default here.
    Strategy strategy;
    std::set<DimensionId> named;
    std::set<std::string> namedExtras;
};

/// Reads the same texts as parseStrategy(). Throws InputError.
StrategyTerms parseStrategyTerms(std::string_view description, const Extras& extras = {});

/// Sets the dimension that a word such as "mp4", "tp=4", "sp" or "sync=fused" names. Throws InputError.
void applyTerm(StrategyTerms& terms, const std::string& word);

/// Whether its degrees multiply to far more GPUs than any cluster has, so that Strategy::gpus() may overflow.
bool exceedsAnyCluster(const Strategy& strategy);

} // namespace shardtune
