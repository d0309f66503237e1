#include "engine/core/csv.h"

#include "engine/core/text.h"

namespace shardtune {

std::string csvLine(std::span<const std::string> cells)
{
    std::vector<std::string> quoted;
    quoted.reserve(cells.size());
    for (const std::string& cell : cells) {
        const bool plain = cell.find_first_of(",\"\r\n") == std::string::npos;
        quoted.push_back(plain ? cell : concat('"', join(split(cell, '"'), "\"\""), '"'));
    }
    return join(quoted, ",") + '\n';
}

} // namespace shardtune
