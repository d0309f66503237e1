#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What a line says about where it comes from, for logs in which several ranks are mixed.
namespace shardtune {

/// The label that torchrun or mpirun put in front: `[rank3]`, `[default3]`, `[1,0]`. May be empty.
std::string_view sourceLabelOf(std::string_view line);

/// The rank that a line comes from or, for a launcher's report of a failure, speaks of.
std::optional<int> rankNamedIn(std::string_view line);

struct StepCount {
    std::int64_t index = 0;
    /// As in `step 12/30`, or 0.
    std::int64_t planned = 0;
};

/// The training step that a line reports on.
std::optional<StepCount> stepNamedIn(std::string_view line);

} // namespace shardtune
