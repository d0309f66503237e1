#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `builtin_trainer`. Nothing if it is absent or false.
std::optional<TrainerSettings> readTrainerSettings(const Field& root);

ProgramOptions programOptionsOf(const std::string& framework);
/// Reads `parallelizer` over the framework's options, with the type from `model_cfg` or `builtin_trainer`.
ProgramOptions readProgramOptions(const Field& root, const Config& config);

} // namespace shardtune
