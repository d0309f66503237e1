#pragma once

#include "engine/cost/setting.h"
#include "engine/store/sqlite.h"

#include <optional>
#include <string>
#include <vector>

namespace shardtune {

// What the database knows of a cluster, for the cost model.

struct Equipment {
    /// As the driver names it, or where the nodes are not at hand, a preset's name.
    std::string gpuName;
    /// Empty where the nodes are not at hand. Whatever was measured on such GPUs then counts.
    std::string fingerprint;
    int ranksPerNode = 1;
};

void storeProbe(Database& database, const Equipment& equipment, const Probe& probe);
std::optional<Probe> latestProbe(Database& database, const Equipment& equipment);

/// The newest model of each curve that was measured under the default settings. An import has no fingerprint to go by,
/// so it counts where it names the same GPU, for the curves that no benchmark of this environment has.
std::vector<LinkFit> latestLinkFits(Database& database, const Equipment& equipment);

} // namespace shardtune
