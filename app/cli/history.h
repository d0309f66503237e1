#pragma once

#include "app/cli/verbs.h"
#include "engine/store/records.h"
#include "engine/store/sqlite.h"

namespace shardtune::cli {

std::filesystem::path databaseFileOf(const CommonOptions& common);
/// Opens the database that the options name, and notes the runs whose runners have died.
Database openHistory(const CommonOptions& common);

/// The rows of `trials`.
Table trialTable(const RunRecord& run, std::span<const TrialRecord> trials);

/// Throws InputError if there is no such trial, or none is named and the run has no winner.
TrialRecord trialOrWinner(Database& database, const RunRecord& run, std::optional<int> trial);

} // namespace shardtune::cli
