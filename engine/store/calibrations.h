#pragma once

#include "engine/cost/inputs.h"
#include "engine/store/sqlite.h"

#include <optional>
#include <string>
#include <vector>

namespace shardtune {

// Stored measurements of a cluster, for the cost model's calibration.

struct Equipment {
    /// The driver's name for the GPU, or a preset's name if the nodes cannot be asked.
    std::string gpuName;
    /// Empty if the nodes cannot be asked. Any measurement on such GPUs is then used.
    std::string fingerprint;
    int ranksPerNode = 1;
    /// As far as they are known.
    std::vector<std::string> hosts;
};

/// Whether a driver's name is that of the equipment's cards, or of their preset.
bool isSameGpu(const std::string& reported, const Equipment& equipment);

/// Hosts count as one cluster if their names differ only in their numbers and an optional domain.
bool isOfSameCluster(std::span<const std::string> hosts, const Equipment& equipment);

void storeProbe(Database& database, const Equipment& equipment, const Probe& probe);
std::optional<Probe> latestProbe(Database& database, const Equipment& equipment);

} // namespace shardtune
