#include "app/cli/history.h"
#include "app/cli/steering.h"
#include "app/cli/tuning.h"
#include "engine/core/files.h"
#include "engine/store/queries.h"
#include "engine/store/run_config.h"
#include "engine/store/run_writer.h"
#include "engine/store/runner_liveness.h"
#include "engine/tuner/resumption.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <iostream>

namespace shardtune::cli {
namespace {

/// True if its runner goes on, and false if that has been given up.
bool wakeRunner(Database& database, const RunRecord& run, bool mayGiveUp)
{
    if (askRunner(database, run.id, {.kind = RequestKind::GoOn})) {
        std::cerr << fmt::format("Run {} {}.\n", run.id, run.isPaused() ? "goes on" : "is running already");
        return true;
    }
    const std::optional<std::string> host = unwatchedHostOf(database, run.id);
    if (!host) {
        throw Error(fmt::format("the runner of run {} is alive, but has not answered yet; the request stands", run.id));
    }
    if (!mayGiveUp) {
        throw Error(fmt::format("the runner of run {} on {} does not answer, and only that machine can tell whether it "
                                "lives. If it is gone, --force takes the run over",
                                run.id, *host));
    }
    RunWriter(database, run.id).endRun(RunState::Interrupted, fmt::format("its runner on {} was given up", *host));
    return false;
}

} // namespace

void resumeRun(const ResumeOptions& wanted, CommonOptions& common)
{
    const OnStart onStart = detachIf(wanted.detach);
    Database database = openHistory(common);
    if (const RunRecord run = loadRun(database, wanted.run);
        run.state == RunState::Running && wakeRunner(database, run, wanted.force)) {
        if (wanted.detach) {
            std::cout << run.id << '\n';
        }
        return;
    }
    const RunRecord stored = loadRun(database, wanted.run);
    PreparedRun prepared = prepareResumption(database, stored, cliProgram(), wanted.force, common.warnings);
    tuneAndReport(std::move(prepared), documentOfRun(stored), requestOf(stored, cliProgram()), common, onStart);
}

} // namespace shardtune::cli
