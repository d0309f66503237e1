#pragma once

#include "engine/trial/guard/file_guard.h"
#include "engine/trial/guard/path_use.h"

namespace shardtune {

/// The key that messages name for what is added to the config.
inline constexpr const char* kProtectionKey = "protect_files";

bool isInTrialFolder(const std::string& value);

/// What becomes of a job's paths, as it is worked out from the config and then from the scripts.
struct OutputPlan {
    Config& config;
    const Strategy& strategy;
    /// The working folder.
    std::filesystem::path folder;
    JobScripts scripts;
    /// Among them are the names of the variables that the Python files read.
    std::set<std::string> pythonStrings;
    /// Those that have been looked through.
    std::set<std::filesystem::path> settingsFiles;
    FileGuard guard;

    /// The nodes may have the working folder elsewhere.
    std::string nameOnNodes(const std::filesystem::path& path) const;
    PathUse useInConfig(NamedValue named) const;
    /// Tells the nodes of a path, if there is one.
    void note(const PathUse& use);
    /// A checkpoint that does not exist cannot be an input.
    bool isWritten(const PathUse& use) const;
    /// Whether the preset gives a trial this flag with a value of its own, or takes it away.
    bool isLeftToPreset(const std::string& name) const;
    /// The path that a trial gets in its place.
    std::string standInFor(const PathUse& use);
    /// Whether a flag of its name takes the place of a file's setting.
    bool isOverruled(const PathUse& setting, std::span<const std::string> words) const;
    /// For a path that the job is told of whatever the command says.
    void coverOrRefuse(const PathUse& use);
    bool cover(const PathUse& use);
    [[noreturn]] void refuse(const std::string& problem) const;
    /// Whether the job takes something in that role from the path, or from inside it.
    bool isReadAs(PathRole role, const std::filesystem::path& path) const;
    /// The uses in a settings file, with the variables that the job has.
    std::vector<PathUse> settingsIn(const PathUse& file) const;
    /// Whether the job would resume from the output, and so miss it in a redirected one.
    bool resumesFrom(const PathUse& output, std::span<const PathUse> settings) const;
    /// The job keeps the path, and no trial starts on a node that cannot watch its writes.
    void leaveToNodes(const PathUse& use);
};

} // namespace shardtune
