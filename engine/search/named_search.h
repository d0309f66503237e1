#pragma once

#include "engine/search/search.h"

namespace shardtune {

/// Launches the strategies that a user named, and skips none. Repeats go in turn, so that a drift of the cluster
/// touches all alike.
std::unique_ptr<Search> makeNamedSearch(std::span<const Strategy> strategies, int launchesEach);

} // namespace shardtune
