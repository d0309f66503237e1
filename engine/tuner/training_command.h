#pragma once

#include "engine/store/records.h"

namespace shardtune {

/// The command that trains with the strategy of a trial: the user's own with the strategy in it, without the settings
/// of a short trial and without secrets. The files that it names are written to the run's folder `training`, which also
/// stands for `{trial_dir}`. Empty if there is none, as after trials of another size than the job.
std::string trainingCommandOf(const RunRecord& run, const TrialRecord& winner);

} // namespace shardtune
