#pragma once

#include <span>

namespace shardtune {

/// The database's tables, as SQL. Entry n takes the schema from version n to n + 1. A released entry never changes.
std::span<const char* const> migrations();

} // namespace shardtune
