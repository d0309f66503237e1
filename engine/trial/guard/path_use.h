#pragma once

#include "engine/trial/guard/path_names.h"
#include "engine/trial/script/job_scripts.h"

// The places at which a job names a path.
namespace shardtune {

struct PathUse : NamedValue {
    /// Where a relative path starts.
    std::filesystem::path folder;
    /// The script or settings file that holds it, for messages. Empty: the config.
    std::string source;
    /// In a settings file: it can be set in a copy.
    bool isEditable = false;
    /// In Python: it is the default of the command-line option `name`.
    bool isDefault = false;
    /// In a settings file: it was written with a reference such as `${output_dir}`.
    bool refersToOthers = false;

    /// Up to the first part that is not known before the job runs.
    std::filesystem::path path() const;
    bool isKnown() const;
    /// False if it could lead anywhere.
    bool hasKnownStart() const;
    /// With `*` for each part that is not known.
    std::filesystem::path pattern() const;
};

std::vector<PathUse> usesIn(const Invocation& invocation);

/// `file` names a settings file. References to its other keys and to the variables are filled in.
std::vector<PathUse> usesInSettings(const PathUse& file, const std::map<std::string, std::string>& variables);

/// The strings of the invocation's Python file and its nearest modules, and of the settings files that they or Hydra
/// would open. Only the file's own defaults count as such.
std::vector<PathUse> usesInPython(const Invocation& invocation);

/// Whether there is a file or folder that is not empty.
bool holdsSomething(const std::filesystem::path& path);

} // namespace shardtune
