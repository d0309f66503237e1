#pragma once

#include "engine/config/framework/preset.h"

// What a preset reads of the user's job: flags of the command, keys of its settings files, environment variables.
namespace shardtune {

/// The value of each of the preset's arguments, in their order. `words` is the config's command, perhaps with its
/// placeholders filled in. A settings file that does not exist states nothing. Throws ConfigError if the one that the
/// preset edits is malformed.
Variables capturedArguments(const Config& config, std::span<const std::string> words);

/// The arguments that the job gives, with values that are known only once it runs.
std::vector<CapturedArgument> unreadableArguments(const Config& config);

/// Throws ConfigError if the file that holds the command's further flags is malformed, and so has stated nothing.
void requireReadableFlagsFile(const Config& config);

/// The formula by which a preset refers to that argument.
Formula argumentFormula(const std::string& variable);

/// The file from which the preset's own starts, as the job names it. Throws ConfigError if that cannot be told.
std::optional<std::string> sourceFileNameOf(const Config& config);
/// Its text, if it is in no file yet: a script writes it, or it is given in place of a file's name.
std::optional<std::string> unsavedSourceOf(const Config& config);

} // namespace shardtune
