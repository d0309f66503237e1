#pragma once

#include "engine/config/config.h"

// What short trials leave behind.
namespace shardtune {

/// Removes the models in the folder of a trial that has just ended, and its large files, apart from logs and
/// profiles outside its redirected outputs. Follows no link.
void discardModels(const std::filesystem::path& trialFolder);

/// Removes the folders that the nodes made as places for mounts, if they are still empty.
class MountPlaces {
public:
    explicit MountPlaces(const Config& config);
    MountPlaces(const MountPlaces&) = delete;
    MountPlaces& operator=(const MountPlaces&) = delete;
    ~MountPlaces();

private:
    /// Those that did not exist at the start, the innermost first.
    std::vector<std::filesystem::path> m_folders;
};

} // namespace shardtune
