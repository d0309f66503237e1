#pragma once

#include "engine/search/ranking.h"
#include "engine/search/search.h"

namespace shardtune {

/// Why a running trial need not go on: its steps have settled, later than any warm-up of the `finished` trials, and are
/// clearly slower than the leader's. A trial that may win always runs its full length.
std::optional<std::string> reasonToEndEarly(const Observation& soFar, const Contender& leader,
                                            std::span<const Observation> finished, const Metric& metric);

} // namespace shardtune
