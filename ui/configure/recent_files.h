#pragma once

#include <QString>

#include <filesystem>
#include <vector>

namespace shardtune::ui {

struct RecentFile {
    std::filesystem::path file;
    std::filesystem::path workingFolder;
};

/// The configs that were last opened or saved and still exist, the latest first.
std::vector<RecentFile> recentFiles();
void rememberFile(const RecentFile& recent);

} // namespace shardtune::ui
