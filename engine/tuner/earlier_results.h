#pragma once

#include "engine/store/sqlite.h"
#include "engine/tuner/prepared_run.h"

namespace shardtune {

/// Whether a result of the earlier strategy is one of the candidate too.
bool standsFor(Strategy earlier, Strategy candidate);

/// Lets the run take over what an earlier one found: its completed trials and those that ran out of memory. Other
/// failures are tried again. Throws InputError if that run measured something else.
void resumeFrom(PreparedRun& run, Database& database, int earlierRun, Warnings& warnings);

/// The same for the history file of Paddle's that `resume_csv_file_path` names, if it exists.
void resumeFromHistoryFile(PreparedRun& run, Warnings& warnings);

} // namespace shardtune
