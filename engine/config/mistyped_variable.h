#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace shardtune {

struct MistypedVariable {
    /// With its braces.
    std::string written;
    std::string meant;
};

/// The first name between braces that is none of the `known` variables but stands for one: with a slip of the keys, in
/// another case, or under the name that a framework gives it. A program's own braces, such as {step}, are no mistake.
std::optional<MistypedVariable> mistypedVariableIn(std::string_view text, std::span<const std::string> known);

} // namespace shardtune
