#pragma once

#include <optional>
#include <string>

namespace shardtune {

/// What is predicted of a trial, in the terms in which it will be measured.
struct Forecast {
    /// In the log's unit, if that is known or has been learned.
    std::optional<double> metric;
    double memoryMib = 0;
    double fitChance = 1;
    /// The ways in which it lies outside what the cost model was checked on.
    std::string caveats;
};

} // namespace shardtune
