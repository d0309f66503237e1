#include "engine/trial/launch_check.h"

#include "engine/config/job_of.h"
#include "engine/trial/distinct_launches.h"
#include "engine/trial/node/spawn.h"
#include "engine/trial/worker_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

void warnOfSilentDimensions(const Config& config, std::span<const Strategy> candidates, Warnings& warnings)
{
    const std::set<std::string> passed = passedVariables(config.launch);
    std::vector<const Dimension*> silent = searchedButNotPassed(candidates, passed);
    // A program can work out one degree from the number of ranks, and the micro batch from the accumulation steps.
    if (const auto degree = std::ranges::find(silent, BaseValues::GpuDivisors, &Dimension::base);
        degree != silent.end()) {
        silent.erase(degree);
    }
    if (passed.contains("gradient_accumulation_steps")) {
        std::erase(silent, &dimensionOf(DimensionId::MicroBatch));
    }
    for (const Dimension* dimension : silent) {
        warnings.push_back(
            fmt::format("{}: {} is searched but never reaches the command; add it to run_cmd or use {{{}}}",
                        config.file.string(), dimension->key, dimension->key));
    }
}

} // namespace

RenderedCommand checkLaunch(const Config& config, std::span<const Strategy> candidates, const SourceFiles& sources,
                            const std::filesystem::path& workingFolder, bool onCpu, Warnings& warnings)
{
    const std::string file = config.file.string();
    RenderedCommand command =
        renderCommand(config, candidates.front(),
                      {.folder = "TRIAL_FOLDER", .masterAddress = "127.0.0.1", .onCpu = onCpu}, sources, workingFolder);
    if (!config.metric) {
        throw ConfigError(file, "metric_cfg.name",
                          "is missing; expected the text that stands beside the figure in the training log");
    }

    if (config.trainer) {
        requireWorker(onCpu);
        warnOfAssumptions(config, warnings);
        return command;
    }
    Environment environment = command.environment;
    environment.merge(currentEnvironment());
    if (const std::string& program = command.arguments.front(); !findProgram(program, environment, workingFolder)) {
        throw ConfigError(
            file, "command",
            fmt::format(R"(starts with "{}"; expected an executable program on the PATH, or a path to one from {})",
                        program, workingFolder.string()));
    }
    if (config.launch.command.front().ends_with(".py") &&
        !std::filesystem::exists(workingFolder / command.arguments.at(2))) {
        throw ConfigError(file, "command",
                          fmt::format(R"(starts with "{}"; expected a path to a script from {})", command.arguments[2],
                                      workingFolder.string()));
    }
    warnOfSilentDimensions(config, candidates, warnings);
    return command;
}

} // namespace shardtune
