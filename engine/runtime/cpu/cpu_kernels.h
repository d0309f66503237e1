#pragma once

#include "engine/runtime/device.h"

namespace shardtune {

/// Runs the tasks from `first` up to `end` on this thread.
void runTasksOnCpu(const Launch& launch, std::int64_t first, std::int64_t end);

} // namespace shardtune
