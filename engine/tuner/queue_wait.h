#pragma once

#include "engine/tuner/tuner.h"

namespace shardtune {

/// Stores a run whose nodes have to be queued for, so that it can be seen and stopped, and then waits for them.
/// False if it was stopped first. If it throws, the run is stored as failed.
bool awaitNodes(Database& database, PreparedRun& run, RunObserver& observer);

} // namespace shardtune
