#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `launcher`. A hostfile's path starts from `folder`. Throws ConfigError.
LauncherSettings readLauncher(const Field& section, const std::filesystem::path& folder);

} // namespace shardtune
