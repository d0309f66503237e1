#pragma once

#include "engine/cost/inputs.h"
#include "engine/store/sqlite.h"

namespace shardtune {

/// Predicts the sound trials of these stored runs anew, for the correction of the config's predictions. The runs must
/// be of its cluster, and the first are preferred. `calibration` has what else is known of the cluster.
/// A run whose config can no longer be read is passed over.
std::vector<Witness> witnessesAmong(Database& database, std::span<const int> runs, const Config& config,
                                    const Calibration& calibration);

} // namespace shardtune
