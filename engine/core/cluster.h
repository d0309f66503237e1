#pragma once

#include <optional>
#include <string>

namespace shardtune {

/// A kind of device. The figures are the maker's, from a preset, or the config's own.
struct Gpu {
    std::string name;
    /// The ranks are ordinary processes on the host's cores.
    bool isCpu = false;
    std::optional<double> memoryGib;
    /// Dense 16-bit peak.
    std::optional<double> tflops;
    /// Each way between it and the other GPUs of its node.
    std::optional<double> linkGbPerSecond;
};

struct Cluster {
    int nodes = 1;
    int gpusPerNode = 1;
    /// Empty where the config leaves it to be detected on the nodes.
    std::optional<Gpu> gpu;
    /// Each way between a node and the network.
    std::optional<double> networkGbPerSecond;

    int gpus() const { return nodes * gpusPerNode; }
};

} // namespace shardtune
