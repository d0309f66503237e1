#pragma once

#include "engine/history/run_groups.h"

// What was predicted of each trial before it ran, against what it measured.
namespace shardtune {

struct ForecastPoint {
    TrialKey key;
    Strategy strategy;
    double predicted = 0;
    double measured = 0;
};

struct ForecastCheck {
    std::vector<ForecastPoint> points;
    /// The median distance, as a fraction of what was measured. Unknown without points.
    std::optional<double> typicalError;
};

/// In the group's unit.
ForecastCheck checkSpeedForecasts(const RunGroup& group);
/// In MiB. A trial that failed may not have reached its peak, and is left out.
ForecastCheck checkMemoryForecasts(const RunGroup& group);

} // namespace shardtune
