#pragma once

#include "engine/config/config.h"

namespace shardtune {

struct StatedCount {
    int value = 0;
    /// The flags and keys that it comes from, as in "--global-batch-size 192".
    std::string source;
};

/// What the user's command and its settings files say about the job. The preset reads it, in the variables that
/// docs/frameworks.md lists.
struct StatedJob {
    /// Given as such, or as a micro batch and accumulation steps on this cluster.
    std::optional<StatedCount> globalBatch;
    bool batchDependsOnCluster = false;
    /// What the framework's defaults make of a command that gives only a part of the batch.
    std::optional<int> defaultGlobalBatch;
    std::optional<StatedCount> sequenceLength;
    /// The flag that the batch or the length depends on, if its value is known only once the job runs.
    std::string unreadableBatchFlag;
    std::string unreadableLengthFlag;
    /// As `model_cfg.dtype` has it.
    std::optional<std::string> dataType;
};

/// Empty for a config without a preset. Throws ConfigError.
StatedJob statedJobOf(const Config& config);

/// Says so, if the command states another batch than `model_cfg`, whose batch the preset would put in its place.
std::optional<std::string> batchConflictOf(const Config& config);

} // namespace shardtune
