#pragma once

#include "engine/config/diagnostics.h"
#include "engine/config/framework/preset.h"
#include "engine/config/framework/preset_files.h"

namespace shardtune {

/// Checks a whole preset. Its formulas may use `variables`. Throws ConfigError.
FrameworkPreset readPreset(const PresetDocument& document, const NamedFormulas& variables, Warnings& warnings);

Formula readFormula(const Field& field, const NamedFormulas& variables);
std::vector<PresetStep> readPresetSteps(const Field& list, const NamedFormulas& variables);

/// What the logs of the known frameworks say about their runs. Every trial's log is searched for these.
const std::vector<LogStatement>& commonLogStatements();

} // namespace shardtune
