#pragma once

#include "engine/paddle/imported_run.h"

#include <filesystem>

namespace shardtune {

/// Reads the folders that Paddle's tuner leaves beside its config, one for each trial, with their worker and GPU
/// logs. The logs are judged by shardtune's rules, and stay where they are. Throws InputError.
ImportedRun readTrialFolders(const std::filesystem::path& folder, const ImportOptions& options);

} // namespace shardtune
