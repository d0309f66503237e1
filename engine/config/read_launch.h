#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `command`, `env`, `launcher` and `run_cmd` from the top level of a config.
LaunchSettings readLaunchSettings(const Field& root, const Config& config);

} // namespace shardtune
