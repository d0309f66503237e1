#pragma once

#include "engine/cost/composition.h"

#include <string>
#include <vector>

namespace shardtune {

/// The variance of a step time's logarithm before any trial, by what is unknown. `stage` is the busiest.
ErrorParts timeVarianceOf(const Composition& composition, const StageContents& stage, const Estimate& estimate);

/// The job's features of which there are no measurements, by name.
std::vector<std::string> unmeasuredFeaturesOf(const Job& job);

} // namespace shardtune
