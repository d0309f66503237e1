#pragma once

#include "engine/network/benchmark_cases.h"
#include "engine/runtime/backend.h"

#include <functional>

namespace shardtune {

/// Measures every case of a plan as nccl-tests does, on any backend. All ranks call it, and all get every row.
void runBenchmark(const BenchmarkPlan& plan, const WorkerPlace& place, Backend& backend,
                  const std::function<void(const Measurement&)>& report);

} // namespace shardtune
