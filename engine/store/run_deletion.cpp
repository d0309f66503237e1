#include "engine/store/run_deletion.h"

#include "engine/core/error.h"
#include "engine/store/queries.h"
#include "engine/store/schema.h"

#include <fmt/format.h>

#include <set>

namespace shardtune {
namespace {

namespace fs = std::filesystem;

/// With links followed, so that none leads the removal elsewhere.
bool liesInRunsFolder(const Database& database, const fs::path& folder)
{
    std::error_code unreadable;
    const fs::path parent = fs::canonical(folder, unreadable).parent_path();
    return !unreadable && fs::equivalent(parent, runsFolderOf(database), unreadable);
}

/// A run that took over a result shows the logs of the trial that measured it. 0 if none does.
std::int64_t runThatUses(Database& database, const fs::path& folder)
{
    return database.selectInteger("SELECT run FROM trials WHERE instr(folder, ?) = 1 LIMIT 1",
                                  {storedPath(database, folder) + '/'});
}

void removeLogs(Database& database, const RunRecord& run, Warnings& warnings)
{
    std::error_code error;
    if (!fs::exists(run.folder, error) && !error) {
        return;
    }
    std::string obstacle;
    if (!liesInRunsFolder(database, run.folder)) {
        obstacle = "it is not a folder in " + runsFolderOf(database).string();
    } else if (const auto user = runThatUses(database, run.folder); user > 0) {
        obstacle = fmt::format("run {} took over results whose logs are there", user);
    } else if (fs::remove_all(run.folder, error); error) {
        obstacle = error.message();
    }
    if (!obstacle.empty()) {
        warnings.push_back(fmt::format("run {} is deleted, but {} stays: {}", run.id, run.folder.string(), obstacle));
    }
}

} // namespace

void deleteRuns(Database& database, std::span<const int> runs, RunLogs logs, Warnings& warnings)
{
    std::vector<RunRecord> deleted;
    database.write([&] {
        for (const int run : std::set(runs.begin(), runs.end())) {
            if (deleted.emplace_back(loadRun(database, run)).state == RunState::Running) {
                throw InputError(fmt::format("run {} is still running, so nothing is deleted; stop it first", run));
            }
        }
        for (const RunRecord& run : deleted) {
            database.run("DELETE FROM runs WHERE id = ?", {run.id});
        }
    });
    if (logs == RunLogs::Remove) {
        for (const RunRecord& run : deleted) {
            removeLogs(database, run, warnings);
        }
    }
}

} // namespace shardtune
