#pragma once

#include "engine/config/config.h"

namespace shardtune::ui {

/// A value that a dimension could take.
struct ValueCount {
    int code = 0;
    bool isAllowed = false;
    std::int64_t candidates = 0;
};

using ValueCounts = std::map<DimensionId, std::vector<ValueCount>>;

/// The values of `auto` and those that the config lists, in ascending order.
ValueCounts countValues(const Config& config, std::span<const Strategy> candidates);

} // namespace shardtune::ui
