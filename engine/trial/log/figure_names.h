#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace shardtune {

/// What the last lines of these logs give figures for, each of which would work as `metric_cfg.name`.
/// A log that cannot be read adds nothing.
std::vector<std::string> figureNamesIn(const std::vector<std::filesystem::path>& logs);

} // namespace shardtune
