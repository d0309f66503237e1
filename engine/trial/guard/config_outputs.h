#pragma once

#include "engine/trial/guard/output_plan.h"

namespace shardtune {

/// Redirects the outputs that the config names: in its command, its variables and its settings files. Reads the
/// plan's scripts. Throws ConfigError.
void redirectConfigOutputs(OutputPlan& plan);

} // namespace shardtune
