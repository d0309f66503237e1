#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Throws ConfigError if the command or one of its scripts would submit a job, start the ranks a second time, ignore
/// the strategy's arguments, or keep a flag that the preset has to remove or replace for one of the candidates.
void checkScripts(const Config& config, std::span<const Strategy> candidates);

} // namespace shardtune
