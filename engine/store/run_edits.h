#pragma once

#include "engine/store/sqlite.h"

#include <optional>

namespace shardtune {

/// What is unset stays as it is.
struct RunEdit {
    std::optional<std::string> name;
    std::optional<std::string> note;
    /// All of them. Blank and repeated ones are dropped.
    std::optional<std::vector<std::string>> tags;
};

/// All of it or nothing, with an event for followers and mirrors. Throws InputError.
void editRun(Database& database, int run, const RunEdit& edit);

} // namespace shardtune
