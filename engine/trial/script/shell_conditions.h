#pragma once

#include "engine/trial/script/shell_state.h"

namespace shardtune {

/// Whether a command succeeds. Nothing: that is known only once the script runs.
using ShellStatus = std::optional<bool>;

ShellStatus negated(ShellStatus status);
ShellStatus bothHold(ShellStatus first, ShellStatus second);
ShellStatus eitherHolds(ShellStatus first, ShellStatus second);

ShellStatus matchesPattern(const std::string& text, const std::string& pattern);

/// `words` are those of `test`, `[` or `[[`, expanded, from that name on.
ShellStatus evaluateShellTest(WordSpan words, const ShellState& state);

} // namespace shardtune
