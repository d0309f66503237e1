#pragma once

#include "app/cli/verbs.h"
#include "engine/store/records.h"
#include "engine/store/sqlite.h"

namespace shardtune::cli {

/// Opens the database that the options name, and notes the runs whose runners have died.
Database openHistory(const CommonOptions& common);

/// The rows of `trials`.
Table trialTable(const RunRecord& run, std::span<const TrialRecord> trials);

} // namespace shardtune::cli
