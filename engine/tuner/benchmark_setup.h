#pragma once

#include "engine/config/diagnostics.h"
#include "engine/store/benchmarks.h"
#include "engine/trial/active_trial.h"

namespace shardtune {

struct BenchmarkRequest {
    /// Each a name and a text for setPlanOption(). Sizes that are not given suit the device.
    std::vector<std::pair<std::string, std::string>> options;
    /// For traffic and gradient synchronisation, such as "mp2 pp2". Empty: data parallel over all ranks.
    std::string strategy;
    /// Each as NAME=VALUE,VALUE,... Every combination is launched, after the defaults.
    std::vector<std::string> sweeps;
    /// How long a rank waits for another.
    double timeoutSeconds = 60;
    std::filesystem::path cliProgram;
};

/// A benchmark that has passed every check and can start.
struct PreparedBenchmark {
    /// Its command is the worker's.
    TrialContext context;
    /// The variables of each launch. The first has none.
    std::vector<Environment> launches;
    /// Not yet stored.
    BenchmarkRecord record;
};

/// The config gives the cluster, the launcher, `env` and any model. Runs nothing. Throws InputError.
PreparedBenchmark prepareBenchmark(Config config, const BenchmarkRequest& request, Warnings& warnings);

} // namespace shardtune
