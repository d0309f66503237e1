#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `search_algo` and the top-level keys that bound or steer a search.
SearchSettings readSearch(const Field& root);

TrialLimits readLimits(const Field& root);

} // namespace shardtune
