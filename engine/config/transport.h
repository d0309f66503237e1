#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// The config's `network_transport`. Without that key, it follows from NCCL's variables in the config's environment or
/// in its command, and is InfiniBand if they say nothing.
Transport transportOf(const Config& config);

} // namespace shardtune
