#pragma once

#include <span>
#include <string>
#include <string_view>

namespace shardtune::nccl_tests {

struct CleanLine {
    /// The label that a launcher put in front, which tells whose line it is.
    std::string label;
    /// With its own blanks, so that the pieces of a row that was cut in mid-word can be joined as they are.
    std::string text;
};

/// Removes launchers' labels, wherever they repeat, and any message of NCCL's own that has landed in the line.
/// `hosts` help to tell where such a message starts when it touches a cell.
CleanLine withoutClutter(std::string_view line, std::span<const std::string> hosts);

} // namespace shardtune::nccl_tests
