#pragma once

#include "engine/cost/cost_model.h"

#include <functional>

namespace shardtune {

/// Gives an estimate that still holds, or null. Several threads call it at once.
using KnownEstimates = std::function<const Estimate*(const Strategy&)>;

/// What the model's estimate() gives, with a large space shared out among the machine's cores.
std::vector<Estimate> estimateInParallel(const CostModel& model, std::span<const Strategy> strategies,
                                         const KnownEstimates& known = {});

} // namespace shardtune
