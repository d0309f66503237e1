#pragma once

#include "engine/config/json.h"
#include "engine/store/records.h"

// The config of a stored run. Reading it executes nothing and needs no GPU.
namespace shardtune {

/// With the cluster's size written in, since the run may have counted the GPUs of its machine.
/// Throws InputError for a run that another tuner made.
Json documentOfRun(const RunRecord& run);

/// Throws InputError, also if a model or preset file that it names is gone.
Config configOfRun(const RunRecord& run);

} // namespace shardtune
