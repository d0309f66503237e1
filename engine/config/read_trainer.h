#pragma once

#include "engine/config/config.h"

namespace shardtune {

/// Reads `builtin_trainer`. Nothing if it is absent or false.
std::optional<TrainerSettings> readTrainerSettings(const Field& root);

/// Reads `parallelizer` over its preset, with the type from `model_cfg` or `builtin_trainer`.
ProgramOptions readProgramOptions(const Field& root);

/// Those of resources/presets/parallelizer.json.
std::vector<std::string> parallelizerPresetNames();

} // namespace shardtune
