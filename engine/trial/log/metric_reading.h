#pragma once

#include <string_view>
#include <vector>

namespace shardtune {

/// The figures that a log line gives for a metric. The name is literal and must stand as a whole word.
/// A value after it (`ips: 12.5`, `"ips"=1,234`, `tokens 182K`) is preferred to one before it (`2.44s/it`).
/// There is more than one only where the lines of several ranks have run together.
std::vector<double> readMetricValues(std::string_view line, std::string_view name);

} // namespace shardtune
