#pragma once

#include <string>
#include <string_view>
#include <vector>

// Splits a shell script into its simple commands. It takes any text, and makes the best of what it does not know.
namespace shardtune {

/// Its words are as written, with their quotes. A function's definition is the command `function NAME`, followed by
/// its body between the commands `{` and `}`.
struct ShellCommand {
    std::vector<std::string> words;
    /// The files that `>` replaces.
    std::vector<std::string> replacedFiles;
    /// The text of its here-document or here-string.
    std::string input;
    /// It stands in an `if`, a `case` or a loop, or after `&&` or `||`.
    bool isConditional = false;
};

std::vector<ShellCommand> parseShell(std::string_view text);

/// Where the quotation or bracket that opens at `start` ends: one past its closing character, or the end of the text.
std::size_t endOfShellGroup(std::string_view text, std::size_t start);

} // namespace shardtune
