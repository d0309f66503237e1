#pragma once

#include "engine/core/dimension.h"

namespace shardtune {

/// One setting of the strategies in a table.
struct StrategyColumn {
    /// As in Dimension. An extra has its own name for all three.
    std::string key;
    std::string term;
    std::string label;
    /// Null for an extra.
    const Dimension* dimension = nullptr;

    Value valueIn(const Strategy& strategy) const;
};

/// Paddle's dimensions, then each further dimension and each extra that any of the strategies uses.
std::vector<StrategyColumn> columnsFor(std::span<const Strategy> strategies);

/// The names of the strategies' extras, in the order in which they first appear.
std::vector<std::string> extraNamesIn(std::span<const Strategy> strategies);

} // namespace shardtune
