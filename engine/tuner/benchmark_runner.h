#pragma once

#include "engine/tuner/benchmark_setup.h"

#include <functional>

namespace shardtune {

/// Told of a benchmark's progress, each time after the database.
struct BenchmarkObserver {
    std::function<void(const BenchmarkRecord&)> started;
    std::function<void(const Measurement&)> measured;
    /// Whether the user has interrupted the runner itself.
    std::function<bool()> isInterrupted;
};

/// Launches the workers once for each setting, stores their rows as they come, and returns the benchmark's number.
/// A failure under the defaults fails the benchmark; under other settings it is noted and the sweep goes on.
int measureNetwork(Database& database, const PreparedBenchmark& benchmark, const BenchmarkObserver& observer);

} // namespace shardtune
