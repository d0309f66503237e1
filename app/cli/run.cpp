#include "app/cli/detach.h"
#include "app/cli/history.h"
#include "app/cli/progress.h"
#include "app/cli/winner.h"
#include "engine/core/files.h"
#include "engine/store/queries.h"
#include "engine/store/standings.h"
#include "engine/trial/launcher/slurm.h"
#include "engine/tuner/earlier_results.h"
#include "engine/tuner/full_training.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <iostream>
#include <utility>

namespace shardtune::cli {
namespace {

void trainInFull(Database& database, int search, PreparedRun training)
{
    const RunRecord searched = loadRun(database, search);
    if (searched.state != RunState::Finished) {
        std::cerr << "The search did not finish, so the full training is not started.\n";
        return;
    }
    const std::vector<TrialRecord> trials = loadTrials(database, search);
    training.candidates = {standingsOf(trials, searched).winner->strategy};
    std::cerr << "\nStarting the full training with " << describe(training.candidates.front()) << ".\n";
    Progress progress({});
    for (const TrialRecord& launch : loadTrials(database, tune(database, std::move(training), progress))) {
        if (launch.status() != TrialStatus::Ok) {
            throw Error(fmt::format("the full training ended as {}: {}. Its logs are in {}",
                                    kTrialStatusNames[launch.status()], launch.result.verdict.cause,
                                    launch.folder.string()));
        }
        std::cerr << "The full training has finished. Its logs are in " << launch.folder.string() << '\n';
    }
}

/// Runs the `gbs` stage as a run of its own, and returns the largest batch that ran.
int findBatch(Database& database, PreparedRun probes, std::function<void(const RunRecord&)> onStart)
{
    probes.record.name += ", batch size";
    Progress progress(std::move(onStart));
    const RunRecord run = loadRun(database, tune(database, std::move(probes), progress));
    const std::vector<TrialRecord> trials = loadTrials(database, run.id);
    const TrialRecord* largest = standingsOf(trials, run).winner;
    if (largest == nullptr) {
        throw Error("no batch was found: " + explainNoWinner(run, trials));
    }
    if (run.state != RunState::Finished) {
        throw Error(fmt::format("the search for the batch did not finish: {}", run.endReason));
    }
    const auto batch = static_cast<int>(largest->result.figure(kOwnBatchFigure).value());
    std::cerr << fmt::format("The global batch is {}: {}\n\n", batch, run.endReason);
    return batch;
}

void tuneAndReport(Json document, RunRequest request, std::optional<int> earlierRun, CommonOptions& common,
                   std::function<void(const RunRecord&)> onStart = {})
{
    request.cliProgram = programFolder() / "shardtune-cli";
    PreparedRun prepared = prepareRun(document, request, common.warnings);
    if (prepared.context.config.search.precedesMainSearch) {
        if (earlierRun) {
            throw InputError("--resume-from needs model_cfg.global_batch_size as a number");
        }
        if (prepared.context.config.launch.runsBest) {
            common.warnings.emplace_back(kFullTrainingNotice);
        }
        printWarnings(std::exchange(common.warnings, {}));
        Database database = openHistory(common);
        document["model_cfg"]["global_batch_size"] =
            findBatch(database, std::move(prepared), std::exchange(onStart, {}));
        prepared = prepareRun(document, request, common.warnings);
    }
    std::optional<PreparedRun> training;
    if (prepared.context.config.launch.runsBest) {
        training = prepareFullTraining(prepared, document, request);
        common.warnings.emplace_back(kFullTrainingNotice);
    }
    Database database = openHistory(common);
    if (earlierRun) {
        resumeFrom(prepared, database, *earlierRun, common.warnings);
    }
    printWarnings(std::exchange(common.warnings, {}));
    Progress progress(std::move(onStart));
    const int search = tune(database, std::move(prepared), progress);
    printWinner(database, search, common);
    if (progress.isInterrupted()) {
        throw Error("the search was interrupted, so a better strategy may remain");
    }
    if (training) {
        std::cout.flush();
        trainInFull(database, search, std::move(*training));
    }
}

} // namespace

void run(const ConfigOptions& options, const RunOptions& wanted, CommonOptions& common)
{
    const Json document = loadConfigDocument(options);
    const RunRequest request{.configFile = options.file,
                             .workingFolder = wanted.workingFolder.empty()
                                                  ? std::filesystem::current_path()
                                                  : std::filesystem::path(wanted.workingFolder),
                             .cliProgram = programFolder() / "shardtune-cli"};
    if (!wanted.submitted.empty()) {
        const Config config = prepareRun(document, request, common.warnings).context.config;
        if (config.launch.launcher.kind != LauncherKind::Slurm || options.fromStandardInput) {
            throw InputError(R"(--submit needs a config file whose launcher is "slurm")");
        }
        const std::string job = submitBatchJob(config, wanted.submitted);
        std::cout << job << '\n';
        std::cerr << fmt::format("Submitted as Slurm job {0}, which logs to shardtune-{0}.log\n", job);
        return;
    }
    if (wanted.detach) {
        Detachment detachment;
        tuneAndReport(document, request, wanted.resumeFrom, common,
                      [&](const RunRecord& started) { detachment.release(started.id, started.folder); });
    } else {
        tuneAndReport(document, request, wanted.resumeFrom, common);
    }
}

void rerun(int run, std::optional<int> trial, CommonOptions& common)
{
    Database database = openHistory(common);
    const RunRecord old = loadRun(database, run);
    if (old.isImported()) {
        throw InputError(fmt::format("run {} was imported, so it has no command to launch again", run));
    }
    const TrialRecord launch = trialOrWinner(database, old, trial);
    Json document = Json::parse(old.config);
    document["name"] = fmt::format("{}, trial {} of run {} again", old.name, launch.number, run);
    // The old run may have counted the GPUs of its machine.
    applyOverrides(document, {.nodes = old.nodes, .gpusPerNode = old.gpusPerNode});
    tuneAndReport(document,
                  {.configFile = old.configFile, .workingFolder = old.workingFolder, .only = {launch.strategy}},
                  std::nullopt, common);
}

} // namespace shardtune::cli
