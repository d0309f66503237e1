#pragma once

#include "engine/tuner/prepared_run.h"

#include <string_view>

namespace shardtune {

/// What the user is told before such a search starts.
inline constexpr std::string_view kFullTrainingNotice =
    "run_best is on: after the search, the winner runs the full training, with no time limit";

/// The training that follows a search under `run_best`. It is a run of its own with one launch, which has no time
/// limit and takes `run_best_stage` in place of `search_stage`. Preparing it before the search finds its mistakes
/// early; its candidate is then replaced by the winner. Throws InputError.
PreparedRun prepareFullTraining(const PreparedRun& search, const Json& document, RunRequest request);

/// Lets it keep what it writes, in the folder that its config names.
void markAsFullTraining(PreparedRun& run);

} // namespace shardtune
