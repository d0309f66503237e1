#pragma once

#include "engine/config/config.h"
#include "engine/config/diagnostics.h"

namespace shardtune {

/// What the parallelizer and the built-in trainer make of a config under one strategy.
/// Throws ConfigError if `model_cfg` lacks a size for which no default can stand in, or is unsound.
Job jobOf(const Config& config, const Strategy& strategy);

/// The defaults that stand in for the rest, each as "intermediate_size 4096".
std::vector<std::string> assumedShapeOf(const Config& config);
void warnOfAssumptions(const Config& config, Warnings& warnings);

} // namespace shardtune
