#pragma once

#include "engine/trial/script/shell_expansion.h"

#include <filesystem>
#include <optional>

namespace shardtune {

using WordSpan = std::span<const std::string>;

/// How many values of an undecided variable are followed.
inline constexpr std::size_t kMostReadings = 16;

/// What a shell knows at one point of a script, and a child shell gets a copy of.
struct ShellState {
    /// `PWD` is the working folder.
    ShellVariables variables;
    /// Every value that a variable may have after branches that set it differently. Nothing stands for "not set".
    std::map<std::string, std::vector<std::optional<std::vector<std::string>>>> undecided;
    /// The scripts are read several times, and each reading goes on with another of those values.
    std::size_t reading = 0;
    /// For messages. Empty: the config's command.
    std::string script;
    /// Under a test that could not be worked out.
    bool isConditional = false;
    /// The script runs on this machine, and nothing unreadable has set variables so far.
    bool knowsMachine = true;
    bool isUnderSlurm = false;
    /// `exit`, `return`, `break` or `continue`, while the commands after it are passed over.
    std::string leaves;

    std::filesystem::path folder() const;
    /// Gives the variables the values that they have in the other state, or none.
    void restore(WordSpan names, const ShellState& other);
    /// Whether a launcher or the shell itself gives this variable a value of its own.
    bool isGivenAtLaunch(const std::string& name) const;
};

/// The state after any one of these. There must be at least one.
ShellState eitherOf(std::span<const ShellState> outcomes);

} // namespace shardtune
