#pragma once

#include "engine/paddle/imported_run.h"

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace shardtune {

/// As the run's stored config states it.
std::optional<int> globalBatchOf(const RunRecord& run);

/// A run's results in the form of Paddle's history file: best first, failures last. Trials that were cut short
/// are left out, since Paddle would never try them again.
/// `onlyProjected` gives Paddle's enhanced history: the replicas of `dp_estimation`, by what they predict.
std::string historyCsvOf(const RunRecord& run, std::span<const TrialRecord> trials, bool onlyProjected = false);

/// Reads such a file, of Paddle 2.6 or later. Throws InputError.
ImportedRun readHistoryCsv(const std::filesystem::path& file, const ImportOptions& options, Warnings& warnings);

} // namespace shardtune
