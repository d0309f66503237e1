#pragma once

#include "engine/trial/node/messages.h"

namespace shardtune {

/// Sets up the plan's guard on this node, for the calling process and all that it starts. The ranks thus share one
/// namespace or Landlock domain, and can still reach each other's memory. Throws Error.
void confineTrial(NodePlan& plan);

} // namespace shardtune
