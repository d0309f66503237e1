#pragma once

#include "engine/base/enum_names.h"

#include <optional>
#include <string>

namespace shardtune {

/// A kind of device. The figures are the maker's, from a preset, or the config's own.
struct Gpu {
    std::string name;
    /// The ranks are ordinary processes on the host's cores.
    bool isCpu = false;
    std::optional<double> memoryGib;
    /// Peak dense 16-bit throughput.
    std::optional<double> tflops;
    /// Bandwidth in each direction to the other GPUs of its NVLink domain.
    std::optional<double> linkGbPerSecond;
    /// Peak fp32 GEMM throughput, on tensor cores where they support it.
    std::optional<double> fp32Tflops;
    std::optional<double> memoryGbPerSecond;
    /// Network bandwidth per GPU of a typical node with these GPUs.
    std::optional<double> networkGbPerSecond;
    /// The chip, under whose name the cost model's constants are fitted.
    std::string family;
    /// Peak dense throughput in FP8 and FP4, where it has tensor cores for them.
    std::optional<double> fp8Tflops;
    std::optional<double> fp4Tflops;
    /// Bandwidth in each direction to its host.
    std::optional<double> hostLinkGbPerSecond;
    /// How many of them a typical node has, and how many such nodes NVLink joins.
    int usualPerNode = 8;
    int usualNodesPerDomain = 1;
};

/// How NCCL moves bytes between nodes.
enum class Transport {
    InfiniBand,
    Roce,
    /// Amazon's Elastic Fabric Adapter.
    Efa,
    /// RDMA through the host's memory, without GPUDirect.
    HostRdma,
    /// TCP sockets.
    Tcp,
};
inline constexpr auto kTransportNames = enumNames<Transport>("infiniband", "roce", "efa", "host_rdma", "tcp");

struct Cluster {
    int nodes = 1;
    int gpusPerNode = 1;
    /// Empty where the config leaves it to be detected on the nodes.
    std::optional<Gpu> gpu;
    /// A node's network bandwidth in each direction.
    std::optional<double> networkGbPerSecond;

    /// The GPUs that NVLink joins. Empty: as is usual for the GPU.
    std::optional<int> nvlinkDomain;
    /// Empty where the config does not say.
    std::optional<Transport> transport;

    int gpus() const { return nodes * gpusPerNode; }
    /// The nodes that an NVLink domain has, whether the job uses them all or not.
    int nodesPerDomain() const;
    /// The job's consecutive ranks that share an NVLink domain.
    int ranksPerDomain() const;
};

/// How many of a job's `nodes` lie in each NVLink domain that has room for `nodesPerDomain`. As with Slurm's segments,
/// the job is cut into the largest equal parts that fit, so 64 nodes take 16 of each rack's 18. If those parts would
/// leave the domains more than half empty, it fills one domain after another instead.
int nodesUsedPerDomain(int nodes, int nodesPerDomain);

} // namespace shardtune
