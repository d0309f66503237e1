#pragma once

#include "engine/config/framework/preset.h"

// Finding and removing flags in a user's command. A dash and an underscore are alike, as in most training programs.
namespace shardtune {

bool isFlag(std::string_view word, std::string_view name);

/// The value of the last `--name VALUE` or `--name=VALUE`.
std::optional<std::string> flagValueIn(std::span<const std::string> words, std::string_view name);

/// Removes each use of the flag, with as many values as it takes.
void removeFlag(std::vector<std::string>& words, const FlagUse& flag);

} // namespace shardtune
