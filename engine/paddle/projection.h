#pragma once

#include "engine/config/config.h"
#include "engine/store/records.h"

// `dp_estimation`: from what one replica measured to what the large cluster should do.
namespace shardtune {

/// Adds the trial's own size to its figures, and for a lone replica that ran, the metric that it predicts for the large
/// cluster with Paddle's `bw_` and `unified_` columns.
void addProjection(TrialResult& result, const Config& config, const Strategy& strategy);

/// Gives each replica whose overlap pair both ran its `overlap_bw_` columns.
void addOverlapFigures(std::span<TrialRecord> trials);

} // namespace shardtune
