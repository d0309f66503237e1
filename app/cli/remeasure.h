#pragma once

#include "app/cli/verbs.h"
#include "engine/tuner/remeasurement.h"

namespace shardtune::cli {

void remeasureRun(RemeasureRequest request, bool detach, CommonOptions& common);

} // namespace shardtune::cli
