#pragma once

#include "engine/core/strategy.h"

#include <string>

namespace shardtune {

/// A strategy that is to be tried, and why, in a user's words.
struct Upcoming {
    Strategy strategy;
    std::string reason;

    bool operator==(const Upcoming&) const = default;
};

} // namespace shardtune
