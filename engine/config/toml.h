#pragma once

#include "engine/config/json.h"

namespace shardtune {

/// The numbers, switches, one-line strings and lists in the tables of a TOML file, as the tree that JSON gives. Other
/// values, such as dates and inline tables, are left out, and the file is not checked: that is up to its own program.
Json parseToml(std::string_view text);

} // namespace shardtune
