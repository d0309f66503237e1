#include "app/cli/detach.h"
#include "app/cli/history.h"
#include "app/cli/progress.h"
#include "app/cli/winner.h"
#include "engine/core/files.h"
#include "engine/store/queries.h"
#include "engine/store/standings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace shardtune::cli {
namespace {

void tuneAndReport(const Json& document, RunRequest request, CommonOptions& common,
                   std::function<void(const RunRecord&)> onStart = {})
{
    request.cliProgram = programFolder() / "shardtune-cli";
    const PreparedRun prepared = prepareRun(document, request, common.warnings);
    printWarnings(std::exchange(common.warnings, {}));
    Database database = openHistory(common);
    Progress progress(std::move(onStart));
    printWinner(database, tune(database, prepared, progress), common);
    if (progress.isInterrupted()) {
        throw Error("the search was interrupted, so a better strategy may remain");
    }
}

} // namespace

void run(const ConfigOptions& options, const std::string& workingFolder, bool detach, CommonOptions& common)
{
    const Json document = loadConfigDocument(options);
    const RunRequest request{.configFile = options.file,
                             .workingFolder = workingFolder.empty() ? std::filesystem::current_path()
                                                                    : std::filesystem::path(workingFolder)};
    if (detach) {
        Detachment detachment;
        tuneAndReport(document, request, common,
                      [&](const RunRecord& started) { detachment.release(started.id, started.folder); });
    } else {
        tuneAndReport(document, request, common);
    }
}

void rerun(int run, std::optional<int> trial, CommonOptions& common)
{
    Database database = openHistory(common);
    const RunRecord old = loadRun(database, run);
    if (!trial) {
        const std::vector<TrialRecord> trials = loadTrials(database, run);
        const TrialRecord* winner = standingsOf(trials, old).winner;
        if (winner == nullptr) {
            throw InputError(fmt::format("run {} has no winner; name a trial with --trial", run));
        }
        trial = winner->number;
    }
    Json document = Json::parse(old.config);
    document["name"] = fmt::format("{}, trial {} of run {} again", old.name, *trial, run);
    // The old run may have counted the GPUs of its machine.
    applyOverrides(document, {.nodes = old.nodes, .gpusPerNode = old.gpusPerNode});
    tuneAndReport(document,
                  {.configFile = old.configFile,
                   .workingFolder = old.workingFolder,
                   .only = {loadTrial(database, run, *trial).strategy}},
                  common);
}

} // namespace shardtune::cli
