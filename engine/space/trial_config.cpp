#include "engine/space/trial_config.h"

#include "engine/core/dimension.h"
#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {
namespace {

void shrinkToReplicas(Config& config, const Strategy& strategy)
{
    const auto nodes = nodesFor(strategy.gpus(), config.cluster);
    if (!nodes) {
        throw InputError(describe(strategy) + " cannot be placed on the cluster");
    }
    const int replicas = config.search.estimation.gpus / replicaGpusOf(strategy);
    config.model.globalBatch = config.model.globalBatch / replicas * strategy.dataRanks();
    config.cluster.nodes = *nodes;
    config.cluster.gpusPerNode = strategy.gpus() / *nodes;
    // A lone replica holds the whole optimizer state, which the large cluster would shard. Paddle then leaves it out.
    config.launch.environment.emplace("FLAGS_shard_bypass_dygraph_optimizer", strategy.sharding == 1 ? "1" : "0");
}

} // namespace

Config configForTrial(Config config, const Strategy& strategy)
{
    const Algorithm algorithm = config.search.algorithm;
    const Value overlap = strategy.extras.valueOf(kShardingOverlap);
    std::erase_if(config.launch.injections, [&](const Injection& entry) {
        const bool isOtherTrial = algorithm == Algorithm::DpEstimation && overlap != Value(entry.isForOverlapOn);
        return !entry.overlapCase.empty() && (entry.overlapCase != overlapCaseOf(strategy) || isOtherTrial);
    });
    if (algorithm == Algorithm::Gbs) {
        config.model.globalBatch = strategy.pp * strategy.dataRanks() * strategy.microBatch;
    } else if (algorithm == Algorithm::DpEstimation) {
        shrinkToReplicas(config, strategy);
    }
    // So that it is not resized twice.
    config.search.algorithm = Algorithm::Grid;
    return config;
}

bool hasOverlapEntries(const Config& config)
{
    return !std::ranges::all_of(config.launch.injections, &std::string::empty, &Injection::overlapCase);
}

std::string overlapCaseOf(const Strategy& strategy)
{
    if (strategy.sharding == 1 || strategy.mp * strategy.pp == 1) {
        return "no_overlap";
    }
    return concat("sharding", strategy.mp > 1 ? "_mp" : "", strategy.pp > 1 ? "_pp" : "");
}

int replicaGpusOf(const Strategy& strategy)
{
    return strategy.gpus() / strategy.dataRanks();
}

std::optional<int> nodesFor(int gpus, const Cluster& cluster)
{
    for (int nodes = (gpus - 1) / cluster.gpusPerNode + 1; nodes <= cluster.nodes; ++nodes) {
        if (gpus % nodes == 0) {
            return nodes;
        }
    }
    return std::nullopt;
}

} // namespace shardtune
