#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace shardtune {

/// What a node is told about the user's files. A relative path starts from the working folder.
struct FileGuard {
    using Paths = std::set<std::string>;

    /// Guarded whatever they hold.
    Paths outputs;
    /// Outputs of which a part is known only once the job runs, as patterns for glob().
    Paths outputPatterns;
    /// Whatever else the job names. Guarded are the checkpoints among them, and those in the working folder.
    Paths named;
    /// Logs of an earlier training, guarded only where the trial can still write its own.
    Paths logs;
    /// Those that a script will create.
    Paths newLogs;
    /// Data and caches, which stay writable even inside an output.
    Paths shared;
    /// Settings that a script writes for the job to read.
    Paths generated;
    /// First weights, which a trial may download for the later ones.
    Paths baseModels;
    /// Inputs, and outputs that trials are not told of. The job has no reason to write there.
    Paths unwritten;

    /// Outputs that hold nothing yet and that no argument redirects. A folder of the trial's is mounted on each.
    Paths newFolders;
    /// Those of them without which no trial may start. The others are guesses.
    Paths requiredFolders;
    /// To be created in the trial's folder, for the outputs that are redirected.
    Paths trialFolders;
    /// Names an output that only the node's guard can keep safe, if there is one.
    std::string unprotectedOutput;
    /// The job starts a container or gains privileges, which fails in a confined process.
    bool needsPrivileges = false;
};

/// In a trial's folder: where outputs are redirected to, and where the presets send theirs.
inline constexpr const char* kRedirectedFolder = "redirected";
inline constexpr const char* kPresetOutputFolder = "output";

/// Whether `path` is `folder` or lies in it, by their spelling.
inline bool liesIn(const std::filesystem::path& path, const std::filesystem::path& folder)
{
    const std::filesystem::path way = path.lexically_relative(folder);
    return !way.empty() && *way.begin() != "..";
}

} // namespace shardtune
