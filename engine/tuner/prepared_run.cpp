#include "engine/tuner/prepared_run.h"

#include "engine/config/read_config.h"
#include "engine/space/space.h"
#include "engine/trial/hardware.h"
#include "engine/trial/launch_check.h"
#include "engine/trial/node/node_description.h"

#include <fmt/format.h>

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

} // namespace

PreparedRun prepareRun(const Json& document, const RunRequest& request, Warnings& warnings)
{
    if (!std::filesystem::is_directory(request.workingFolder)) {
        throw InputError(fmt::format("the working folder {} does not exist", request.workingFolder.string()));
    }
    PreparedRun run;
    TrialContext& context = run.context;
    context.config = readConfig(document, request.configFile, warnings, countLocalGpus);
    const Config& config = context.config;
    run.candidates = candidatesOf(config, request, warnings);

    context.workingFolder = std::filesystem::absolute(request.workingFolder);
    context.routes = routesOf(config, request.cliProgram);
    const Hardware hardware = identifyHardware(config, describeNodes(context.routes));
    context.onCpu = hardware.onCpu;
    context.sources = readSourceFiles(config, context.workingFolder);
    checkLaunch(config, run.candidates, context.sources, context.workingFolder, context.onCpu, warnings);

    run.record = {
        .name = config.name,
        .configFile = std::filesystem::absolute(config.file),
        .config = compactJson(document),
        .workingFolder = context.workingFolder,
        .metric = *config.metric,
        .nodes = config.cluster.nodes,
        .gpusPerNode = config.cluster.gpusPerNode,
        .memoryLimitMib = hardware.memoryLimitMib,
        .environment = hardware.facts,
        .fingerprint = fingerprintOf(hardware.facts),
        .hosts = hardware.hosts,
        .candidates = static_cast<int>(run.candidates.size()),
        .taskLimit = config.search.taskLimit,
    };
    return run;
}

} // namespace shardtune
