#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/inputs.h"
#include "engine/report/table.h"

// Why a predicted step time is uncertain, and which earlier runs have corrected it.
namespace shardtune {

/// The sources of the estimate's error, the largest first, each with what would narrow it.
Section errorSection(const Estimate& estimate, const CostInputs& inputs);

/// A row for each earlier run that was looked at.
Section earlierRunSection(const Correction& correction);

/// Such as "Corrected by the trials of run 4 (this job) and runs 1, 2 (other work on this cluster)."
/// Empty if no run counts.
std::string describeCorrection(const Correction& correction);

/// The runs that are left out or too far off to say much about the cluster: their numbers, and a sentence on each.
std::vector<int> farOffRunsOf(const Correction& correction);
std::vector<std::string> doubtsAboutEarlierRuns(const Correction& correction);

} // namespace shardtune
