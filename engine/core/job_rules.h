#pragma once

#include "engine/core/job.h"

namespace shardtune {

/// Why no strategy can train this model, in the words of `model_cfg`. Nothing if it is sound.
std::optional<std::string> faultOfModel(const ModelShape& model);

/// Why the parallelizer cannot lay the job out, naming the dimension. Nothing if it can.
/// It asks less than Paddle does: stages may be uneven, and the vocabulary is padded.
std::optional<std::string> faultOfJob(const Job& job);

} // namespace shardtune
