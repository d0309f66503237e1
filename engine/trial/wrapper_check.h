#pragma once

#include "engine/config/config.h"
#include "engine/config/diagnostics.h"

namespace shardtune {

/// A preset cannot replace the flags inside a shell script. Throws ConfigError if the command is such a script and
/// would ignore the preset's arguments, or keep a flag that the preset removes to protect the user's files.
void checkShellWrapper(const Config& config, const Strategy& strategy);

} // namespace shardtune
