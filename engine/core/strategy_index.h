#pragma once

#include "engine/core/strategy.h"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace shardtune {

/// Finds strategies in a list, which must outlive it.
/// Its one flat table stays in the processor's cache. With std::unordered_map, a lookup in a large space took as long
/// as a prediction.
class StrategyIndex {
public:
    explicit StrategyIndex(std::span<const Strategy> strategies);

    /// The first, where the list repeats it.
    std::optional<std::size_t> placeOf(const Strategy& strategy) const;

private:
    struct Slot {
        /// Part of the hash, which spares most comparisons with other strategies.
        std::uint32_t check = 0;
        std::uint32_t place = kEmpty;
    };
    static constexpr std::uint32_t kEmpty = UINT32_MAX;

    /// The slot that holds the strategy, or the empty one that would.
    std::size_t slotOf(const Strategy& strategy, std::uint32_t check) const;

    std::span<const Strategy> m_strategies;
    std::vector<Slot> m_slots;
};

} // namespace shardtune
