#pragma once

#include "engine/core/csv.h"
#include "engine/core/strategy.h"

#include <string_view>

namespace shardtune {

/// The column by which a table of strategies is recognised.
inline constexpr std::string_view kStrategyLandmark = "mp_degree";

/// The strategy in a row whose columns are named as the dimensions are. An absent or empty one keeps its default.
/// Throws InputError.
Strategy strategyIn(const CsvTable& table, const CsvRecord& record);

} // namespace shardtune
