#pragma once

#include "engine/core/job.h"

namespace shardtune {

/// Why no strategy can train this model, in the words of `model_cfg`. Nothing if it is sound.
std::optional<std::string> faultOfModel(const ModelShape& model);

/// Why the parallelizer cannot lay the job out, naming the dimension. Nothing if it can.
/// It asks less than Paddle does: stages may be uneven, and the vocabulary is padded.
std::optional<std::string> faultOfJob(const Job& job);

/// Where there are more tensor ranks than key-value heads, frameworks give each rank a copy of one.
Job withKeyValueCopies(Job job);

/// The name of a setting that the parallelizer lays out but the built-in trainer has no kernels for, if the job has
/// one.
std::optional<std::string> settingBeyondTheTrainer(const Job& job);

} // namespace shardtune
