#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace shardtune {

/// Writes a tree with its quotes, which yaml-cpp's own output drops, turning "1" into a number. A value that stands in
/// several places gets an anchor in the first and an alias in the others.
std::string yamlText(const YAML::Node& root);

} // namespace shardtune
