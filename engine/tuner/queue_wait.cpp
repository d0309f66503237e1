#include "engine/tuner/queue_wait.h"

#include "engine/core/units.h"
#include "engine/store/requests.h"
#include "engine/store/run_writer.h"

#include <algorithm>

namespace shardtune {
namespace {

struct StoppedInQueue : std::exception {};

} // namespace

bool awaitNodes(Database& database, PreparedRun& run, RunObserver& observer)
{
    run.record = createRun(database, run.record);
    RunWriter writer(database, run.record.id);
    std::string shown;
    const auto whileQueued = [&](const std::string& note) {
        if (note != shown) {
            writer.noteWaiting(shown = note);
            observer.noted(note);
        }
        if (observer.isInterrupted() ||
            std::ranges::count(pendingRequests(database, run.record.id), RequestKind::Stop, &Request::kind) > 0) {
            throw StoppedInQueue();
        }
    };
    try {
        observer.runStarted(run.record);
        Warnings warnings;
        meetNodes(run, warnings, whileQueued);
        writer.recordHardware(run.record);
        if (!shown.empty()) {
            observer.noted("got the nodes after " + formatDuration(unixSeconds() - run.record.startedAt));
        }
        for (const std::string& warning : warnings) {
            observer.noted("warning: " + warning);
        }
        return true;
    } catch (const StoppedInQueue&) {
        run.context.nodes->release();
        writer.endRun(RunState::Stopped, "stopped while it waited for its nodes");
        return false;
    } catch (const std::exception& error) {
        writer.endRun(RunState::Failed, error.what());
        throw;
    }
}

} // namespace shardtune
