#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>

namespace shardtune {

/// Parses one document within the limits on size and nesting, and writes out its aliases and merge keys.
/// Throws InputError with the line and the cause.
YAML::Node loadYaml(std::string_view text, const std::string& source);

} // namespace shardtune
