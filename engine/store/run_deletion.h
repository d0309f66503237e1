#pragma once

#include "engine/config/diagnostics.h"
#include "engine/store/sqlite.h"

#include <span>

namespace shardtune {

enum class RunLogs { Remove, Keep };

/// Deletes all of the runs, or none if one is running or absent, and then throws InputError. Their numbers are never
/// given out again. A folder that lies outside the runs folder, or that another run's trials use, stays with a warning.
void deleteRuns(Database& database, std::span<const int> runs, RunLogs logs, Warnings& warnings);

} // namespace shardtune
