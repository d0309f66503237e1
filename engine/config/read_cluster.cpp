#include "engine/config/read_cluster.h"

#include "engine/base/text.h"
#include "engine/config/gpu_presets.h"
#include "engine/config/schema.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

Gpu readGpuPreset(const Field& name)
{
    const auto preset = findGpuPreset(*name.text());
    if (!preset) {
        name.expected(
            fmt::format("one of {}, or an object with memory_gib and tflops", join(gpuPresets().names(), ", ")));
    }
    return *preset;
}

std::optional<Gpu> readGpu(const Field& field)
{
    if (!field.isSet()) {
        return std::nullopt;
    }
    if (!field.json().is_object()) {
        return readGpuPreset(field);
    }
    field.warnOfKeysOtherThan(schemaKeysOf("gpu"));
    Gpu gpu = field["preset"].isSet() ? readGpuPreset(field["preset"]) : Gpu();
    readGpuFigures(field, gpu);
    return gpu;
}

} // namespace

Cluster readCluster(const Field& root, const std::function<int()>& countLocalGpus)
{
    Cluster cluster;
    cluster.gpu = readGpu(root["gpu"]);
    if (const auto gigabits = root["inter_node_gbit_s"].positiveNumber()) {
        cluster.networkGbPerSecond = *gigabits / 8;
    }
    cluster.transport = root["network_transport"].choice(kTransportNames);
    cluster.nodes = root["nodes"].count().value_or(1);

    const Field perNode = root["gpus_per_node"];
    const auto total = root["num_gpus"].count();
    if (perNode.isSet()) {
        cluster.gpusPerNode = *perNode.count();
    } else {
        cluster.gpusPerNode = total ? std::max(1, *total / cluster.nodes) : countLocalGpus();
    }
    if (cluster.gpusPerNode < 1) {
        perNode.expected(
            "the number of ranks on each node, here or as --gpus-per-node, since this machine has no GPUs to count");
    }

    const auto gpus = static_cast<std::int64_t>(cluster.nodes) * cluster.gpusPerNode;
    if (gpus > kMaxGpus) {
        root[cluster.nodes > cluster.gpusPerNode ? "nodes" : "gpus_per_node"].expected(
            fmt::format("a cluster of at most {} GPUs", kMaxGpus));
    }
    if (total && *total != gpus) {
        root["num_gpus"].expected(fmt::format("nodes x gpus_per_node = {}, or no num_gpus at all", gpus));
    }
    cluster.nvlinkDomain = root["nvlink_domain"].count();
    if (const auto domain = cluster.nvlinkDomain;
        domain && (*domain < cluster.gpusPerNode || (cluster.nodes > 1 && *domain % cluster.gpusPerNode != 0))) {
        root["nvlink_domain"].expected(
            fmt::format("the GPUs of whole nodes: a multiple of gpus_per_node, which is {}", cluster.gpusPerNode));
    }
    return cluster;
}

} // namespace shardtune
