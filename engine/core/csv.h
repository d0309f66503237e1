#pragma once

#include <span>
#include <string>

namespace shardtune {

/// One record, with cells quoted as RFC 4180 asks, ending in a line feed.
std::string csvLine(std::span<const std::string> cells);

} // namespace shardtune
