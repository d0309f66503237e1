#include "tests/support/backend_faults.h"

#include "engine/runtime/collective_check.h"
#include "engine/runtime/rendezvous.h"
#include "engine/runtime/self_test.h"
#include "tests/support/helpers.h"
#include "tests/support/jobs.h"

#include <QThread>

#include <latch>
#include <sstream>

namespace shardtune::test {
namespace {

void verifyOthersSay(const Strings& errors, int culprit, const std::string& words)
{
    for (int rank = 0; rank < std::ssize(errors); ++rank) {
        if (rank != culprit) {
            VERIFY_CONTAINS(errors[rank], concat("rank ", culprit, words));
        }
    }
}

/// Three ranks all-reduce, except that the culprit does something else once they are connected.
Strings errorsWhen(BackendFactory makeBackend, int culprit, double timeoutSeconds,
                   const std::function<void(Rendezvous&)>& misbehave)
{
    std::latch connected(3);
    const RankWork work = [&](const WorkerPlace& place, Backend& backend, Rendezvous& rendezvous) {
        CollectiveBuffers buffers(backend.device(), 4096);
        const auto communicator = backend.connect("all", {0, 1, 2});
        connected.arrive_and_wait();
        if (place.rank == culprit) {
            misbehave(rendezvous);
            throw Error("the culprit's own error");
        }
        buffers.countWrong(*communicator, {.count = 100, .member = place.rank, .members = 3});
    };
    return runRanks(3, makeBackend, work, timeoutSeconds);
}

} // namespace

void checkSelfTest(BackendFactory makeBackend, int ranks)
{
    const Strings errors = runRanks(ranks, makeBackend, [](const WorkerPlace& place, Backend& backend, Rendezvous&) {
        std::ostringstream report;
        if (!runSelfTest(backend, place, report)) {
            throw Error(report.str());
        }
    });
    QCOMPARE(join(errors, ""), "");
}

void checkLostRanksAreNamed(BackendFactory makeBackend)
{
    for (const int culprit : {0, 2}) {
        verifyOthersSay(errorsWhen(makeBackend, culprit, 60, [](Rendezvous&) {}), culprit, " has died");
        verifyOthersSay(runRanks(3, makeBackend, {}, 2, culprit), culprit, " did not");
    }
    const auto hang = [](Rendezvous& rendezvous) {
        while (!rendezvous.firstGone()) {
            QThread::msleep(50);
        }
        QThread::sleep(2);
    };
    verifyOthersSay(errorsWhen(makeBackend, 1, 2, hang), 1, " has stalled");
}

} // namespace shardtune::test
