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
    /// The peak of fp32 products, on tensor cores where they can take them.
    std::optional<double> fp32Tflops;
    std::optional<double> memoryGbPerSecond;
    /// What the usual node with these cards has to the network, for each card.
    std::optional<double> networkGbPerSecond;
    /// The chip, under whose name the cost model's constants are fitted.
    std::string family;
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
