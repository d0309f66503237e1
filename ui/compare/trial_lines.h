#pragma once

#include "ui/compare/comparison.h"
#include "ui/compare/parallel_coordinates.h"

namespace shardtune::ui {

/// The completed trials across each setting in which they differ, their memory and their speed.
Polylines trialLines(const Comparison& comparison);

} // namespace shardtune::ui
