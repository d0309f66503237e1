#pragma once

#include "engine/cost/cost_model.h"

namespace shardtune {

/// What CostModel::estimate() gives, with a large space shared out among the machine's cores.
std::vector<Estimate> estimateInParallel(const Setting& setting, std::span<const Strategy> strategies);

} // namespace shardtune
