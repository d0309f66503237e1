#include "engine/tuner/prepared_run.h"

#include "engine/config/read_config.h"
#include "engine/core/text.h"
#include "engine/cost/setting.h"
#include "engine/space/space.h"
#include "engine/trial/distinct_launches.h"
#include "engine/trial/hardware.h"
#include "engine/trial/launch_check.h"
#include "engine/trial/node/node_description.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

std::vector<Strategy> candidatesOf(const Config& config, const RunRequest& request, Warnings& warnings)
{
    if (!request.only.empty()) {
        return request.only;
    }
    Space space = buildSpace(config);
    requireCandidates(space, config);
    warnOfUnusedValues(space, config, warnings);
    return std::move(space.candidates);
}

std::optional<double> allowedMemoryOf(const Config& config, const Hardware& hardware)
{
    const double headroom = config.search.headroomMib;
    if (headroom == 0) {
        return std::nullopt;
    }
    if (headroom >= hardware.memoryLimitMib.value_or(0)) {
        throw ConfigError(config.file.string(), "buffer",
                          hardware.memoryLimitMib
                              ? fmt::format("is {}; expected fewer MiB than the {:.0f} that a rank has", headroom,
                                            *hardware.memoryLimitMib)
                              : "needs a limit to keep clear of; give gpu.memory_gib");
    }
    return *hardware.memoryLimitMib - headroom;
}

/// Of all that decides a strategy's result, apart from the hardware. The space and the budget do not.
std::string jobFingerprintOf(const Json& document, const Config& config, const std::filesystem::path& workingFolder)
{
    Environment facts = {{"cluster", concat(config.cluster.nodes, 'x', config.cluster.gpusPerNode)},
                         {"folder", config.trainer ? "" : workingFolder.string()}};
    for (const char* key : {"model_cfg", "metric_cfg", "gpu", "framework", "mode", "parallelizer",
                            "use_sequence_parallel", "builtin_trainer", "command", "run_cmd", "env"}) {
        // Without the order of keys.
        facts[key] =
            nlohmann::json(document.value(key, Json())).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
    return fingerprintOf(facts);
}

} // namespace

PreparedRun prepareRun(const Json& document, const RunRequest& request, Warnings& warnings)
{
    if (!std::filesystem::is_directory(request.workingFolder)) {
        throw InputError(fmt::format("the working folder {} does not exist", request.workingFolder.string()));
    }
    PreparedRun run;
    TrialContext& context = run.context;
    context.config = readConfig(document, request.configFile, warnings, countLocalGpus);
    if (!request.only.empty()) {
        context.config.search.algorithm = Algorithm::Grid;
        context.config.launch.runsBest = false;
    }
    context.config.workingFolder = request.workingFolder;
    const Config& config = context.config;
    run.candidates = candidatesOf(config, request, warnings);

    context.workingFolder = std::filesystem::absolute(request.workingFolder);
    context.routes = routesOf(config, request.cliProgram);
    const Hardware& hardware = run.hardware = identifyHardware(config, describeNodes(context.routes));
    context.onCpu = hardware.onCpu;
    context.sources = readSourceFiles(config, context.workingFolder);
    checkLaunch(config, run.candidates, context.sources, context.workingFolder, context.onCpu, warnings);
    run.candidates = distinctLaunches(config, run.candidates, warnings);

    if (config.search.algorithm == Algorithm::Guided && !config.trainer) {
        warnOfModelGaps(config, warnings);
    }
    run.record = {
        .name = config.name,
        .configFile = std::filesystem::absolute(config.file),
        .config = compactJson(document),
        .workingFolder = context.workingFolder,
        .metric = *config.metric,
        .nodes = config.cluster.nodes,
        .gpusPerNode = config.cluster.gpusPerNode,
        .memoryLimitMib = hardware.memoryLimitMib,
        .allowedMemoryMib = allowedMemoryOf(config, hardware),
        .environment = hardware.facts,
        .fingerprint = fingerprintOf(hardware.facts),
        .jobFingerprint = jobFingerprintOf(document, config, context.workingFolder),
        .hosts = hardware.hosts,
        .candidates = static_cast<int>(run.candidates.size()),
        .algorithm = config.search.algorithm,
        .taskLimit = config.search.taskLimit,
    };
    return run;
}

} // namespace shardtune
