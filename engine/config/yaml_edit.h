#pragma once

#include <yaml-cpp/yaml.h>

#include <span>
#include <string>

// Changes to a tree from loadYamlWithAliases. Both throw InputError if a parent of the key is missing.
namespace shardtune {

void setYamlKey(const YAML::Node& root, const std::string& source, std::span<const std::string> path,
                const YAML::Node& value);
void removeYamlKey(const YAML::Node& root, const std::string& source, std::span<const std::string> path);

} // namespace shardtune
