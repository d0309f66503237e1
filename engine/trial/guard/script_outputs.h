#pragma once

#include "engine/trial/guard/output_plan.h"

namespace shardtune {

/// Overrules, covers or refuses the outputs that the plan's scripts name. Throws ConfigError.
void checkScriptOutputs(OutputPlan& plan);

} // namespace shardtune
