#pragma once

#include "engine/search/search.h"

#include <memory>
#include <vector>

namespace shardtune {

/// Starts from the cost model's predictions, learns from every result, and ends by itself. docs/search.md has the
/// method.
std::unique_ptr<Search> makeGuidedSearch(const Config& config, std::vector<Strategy> candidates,
                                         const Knowledge& knowledge);

} // namespace shardtune
