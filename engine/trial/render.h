#pragma once

#include "engine/config/variables.h"

namespace shardtune {

/// The text of each file that `run_cmd` edits, by its canonical path. It is read once, so that every trial of a
/// run starts from the same content.
using SourceFiles = std::map<std::filesystem::path, std::string>;

/// Throws ConfigError for a file that cannot be read.
SourceFiles readSourceFiles(const Config& config, const std::filesystem::path& workingFolder);

struct EditedFile {
    std::filesystem::path copy;
    std::string content;
};

/// The training command for one strategy.
struct RenderedCommand {
    std::vector<std::string> arguments;
    /// The config's `env`.
    Environment environment;
    /// To be written before the command starts.
    std::vector<EditedFile> files;
};

/// Fills in placeholders and applies `run_cmd`. Writes nothing. Throws ConfigError.
RenderedCommand renderCommand(const Config& config, const Strategy& strategy, const TrialPlace& place,
                              const SourceFiles& sources, const std::filesystem::path& workingFolder);

/// As one would type it into a shell.
std::string commandLineOf(const RenderedCommand& command);

} // namespace shardtune
