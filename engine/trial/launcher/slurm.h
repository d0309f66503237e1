#pragma once

#include "engine/trial/launcher/node_source.h"

namespace shardtune {

/// The nodes of the allocation in which this process runs, if it runs in one.
std::optional<int> nodesOfSurroundingAllocation();

/// The options by which salloc or sbatch asks for that many nodes.
std::vector<std::string> slurmJobOptions(const Config& config, int nodes);

/// The nodes from `firstNode` on of the surrounding allocation, or outside of one those of a job of its own.
std::unique_ptr<NodeSource> makeSlurmSource(const Config& config, const std::filesystem::path& cliProgram,
                                            int firstNode);

/// Submits a command as a batch job that holds the nodes of all trials that run at once, and returns the job's
/// number. Throws Error with Slurm's message.
std::string submitBatchJob(const Config& config, std::span<const std::string> command);

} // namespace shardtune
