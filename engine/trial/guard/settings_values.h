#pragma once

#include "engine/trial/guard/path_names.h"

namespace shardtune {

struct SettingsValue : NamedValue {
    /// It can be set by its dotted name in a copy of the file.
    bool isEditable = false;
};

/// JSON, YAML, TOML, INI or gin, by the extension.
bool isSettingsFile(const std::filesystem::path& file);

/// The texts of a settings file, by their dotted keys. None if it cannot be read.
std::vector<SettingsValue> textsOfSettings(const std::filesystem::path& file);

} // namespace shardtune
