#pragma once

#include <string>
#include <string_view>

namespace shardtune {

/// For a syntax error at that line, from 1: what is hard to see there and came with pasting or saving, such as a
/// typographic quote. It continues the message, and is empty if there is no such thing.
std::string syntaxHintAt(std::string_view text, int line);

} // namespace shardtune
