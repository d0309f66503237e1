#pragma once

#include "engine/config/diagnostics.h"
#include "engine/store/records.h"
#include "engine/store/sqlite.h"
#include "engine/trial/node/messages.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shardtune {

/// What the user adds to the little that Paddle's files say about a run.
struct ImportOptions {
    /// Empty: a history file's own.
    std::string metricName;
    /// Unset: what the metric's name implies.
    std::optional<bool> maximize;
    int nodes = 1;
};

struct ImportedTrial {
    /// Without its times, which the store supplies.
    TrialRecord record;
    std::optional<int> globalBatch;
    std::optional<double> seconds;
    std::vector<RankSample> samples;
};

struct ImportedRun {
    std::filesystem::path source;
    std::string metricName;
    /// In the order in which they ran.
    std::vector<ImportedTrial> trials;
    /// Where Paddle's GPU logs give them.
    Environment environment;
    std::optional<double> memoryLimitMib;
};

/// Stores all of it or nothing, and returns the run's number. Throws InputError.
int storeImportedRun(Database& database, const ImportedRun& imported, const ImportOptions& options);

} // namespace shardtune
