#pragma once

#include "engine/cost/cost_model.h"
#include "engine/report/table.h"

namespace shardtune {

/// The cluster's rates and the job's kernels, each with where it comes from.
Section givenFigureSection(const CostInputs& inputs);

/// The constants that bear on this strategy's step time, the weightiest first, each with where it comes from.
Section constantSection(const CostModel& model, const Strategy& strategy);

} // namespace shardtune
