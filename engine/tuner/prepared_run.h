#pragma once

#include "engine/config/diagnostics.h"
#include "engine/config/json.h"
#include "engine/store/records.h"
#include "engine/trial/active_trial.h"
#include "engine/trial/hardware.h"

namespace shardtune {

struct RunRequest {
    std::filesystem::path configFile;
    /// Where the trials run, and what the config's relative paths start from.
    std::filesystem::path workingFolder;
    /// shardtune-cli, which supervises each node.
    std::filesystem::path cliProgram;
    /// If given, these are tried in place of the config's space.
    std::vector<Strategy> only;
};

/// A run that has passed every check and can start.
struct PreparedRun {
    TrialContext context;
    NodeNeeds needs;
    /// Empty until the nodes have been met.
    std::optional<Hardware> hardware;
    std::vector<Strategy> candidates;
    /// Not yet stored.
    RunRecord record;
    /// Each stands in once for a launch of its strategy.
    std::vector<TrialRecord> earlierResults;
    /// Where a single launch keeps its logs. Empty: in the run's folder.
    std::filesystem::path trialFolder;
};

/// Checks the config, its space, its command and, unless they have to be queued for, the nodes. Runs no trial and
/// stores nothing. Throws InputError.
PreparedRun prepareRun(const Json& document, const RunRequest& request, Warnings& warnings);

/// Checks the nodes and adds their hardware to the run. `whileQueued` is as for NodePool. Throws InputError.
void meetNodes(PreparedRun& run, Warnings& warnings, const std::function<void(const std::string&)>& whileQueued = {});

} // namespace shardtune
