#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `builtin_trainer`. Nothing if it is absent or false.
std::optional<TrainerSettings> readTrainerSettings(const Field& root);

/// The name of the preset that `framework` asks for, or that stands in for it.
std::string readFramework(const Field& root, bool hasTrainer);

ProgramOptions programOptionsOf(const std::string& framework);
/// Reads `parallelizer` over the framework's options, with the type from `model_cfg` or `builtin_trainer`.
ProgramOptions readProgramOptions(const Field& root, const std::string& framework);

} // namespace shardtune
