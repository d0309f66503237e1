#include "engine/core/csv.h"

#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {

std::string csvLine(std::span<const std::string> cells)
{
    const auto needsQuotes = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
    std::string line;
    for (const std::string& cell : cells) {
        if (&cell != cells.data()) {
            line += ',';
        }
        if (std::ranges::none_of(cell, needsQuotes)) {
            line += cell;
        } else {
            line += concat('"', join(split(cell, '"'), "\"\""), '"');
        }
    }
    return line += '\n';
}

} // namespace shardtune
