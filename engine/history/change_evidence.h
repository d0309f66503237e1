#pragma once

#include "engine/history/diagnosis.h"
#include "engine/store/benchmarks.h"

// Gathers from the database what a diagnosis rests on.
namespace shardtune {

/// The benchmark that shows the network as the run had it: a finished one of its environment and size, and the nearest
/// in time. A later one counts only within a day, and before the run was first measured again.
std::optional<int> benchmarkOfRun(Database& database, const RunRecord& run, BenchmarkKind kind);

/// All but today's benchmarks, and what follows from them.
ChangeEvidence evidenceOfRuns(Database& database, const RunHistory& before, const RunHistory& after);

/// What the change from the old link fits to the new does to each pair, by the cost model. Empty if the config says too
/// little of the model.
std::vector<double> repricedGains(const ChangeEvidence& evidence, const Config& config, const RunHistory& before);

} // namespace shardtune
