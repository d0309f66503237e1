#pragma once

#include "engine/trial/script/shell_state.h"

namespace shardtune {

struct ShellInput {
    /// What the command is fed.
    std::string text;
    std::filesystem::path folder;
    std::function<std::string(const std::filesystem::path&)> textOf;
    const ShellScope& scope;
};

/// What a command prints, for those that scripts build paths, numbers, arguments and settings files with. Nothing for
/// any other.
std::optional<std::string> outputOfTool(const std::string& name, WordSpan operands, const ShellInput& input);

} // namespace shardtune
