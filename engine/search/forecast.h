#pragma once

#include "engine/cost/interval.h"

#include <optional>
#include <string>

namespace shardtune {

/// The prediction for one trial, in the units in which it will be measured.
struct Forecast {
    /// In the log's unit. Empty until the conversion from seconds is known or has been learned.
    std::optional<double> metric;
    double memoryMib = 0;
    double fitChance = 1;
    /// How the strategy lies outside what the cost model was validated on.
    std::string caveats;
    /// Whether its links were priced as "measured", "nominal" or "mixed", and by which benchmarks. Those are given by
    /// number and name, which outlast them.
    std::string links;
    std::string benchmarks;
    /// Standard deviations of the logarithms of the metric and the memory. The first release stored none.
    std::optional<double> metricError;
    std::optional<double> memoryError;
    /// The earlier runs that corrected the cost model for it, as "1, 4".
    std::string earlierRuns;

    // Where an error is unknown, both ends are the figure itself. The first needs a metric.
    Interval metricInterval() const { return intervalOf(metric.value(), metricError.value_or(0)); }
    Interval memoryInterval() const { return intervalOf(memoryMib, memoryError.value_or(0)); }
};

/// Such as "at nominal rates" or "by benchmark 1 (all_reduce.log)".
inline std::string describeLinks(const Forecast& forecast)
{
    if (forecast.benchmarks.empty()) {
        return "at nominal rates";
    }
    return "by benchmark " + forecast.benchmarks + (forecast.links == "mixed" ? ", and at nominal rates" : "");
}

} // namespace shardtune
