#include "engine/runtime/collective_check.h"
#include "engine/runtime/cpu/cpu_backend.h"
#include "tests/support/backend_faults.h"
#include "tests/support/helpers.h"
#include "tests/support/jobs.h"

namespace shardtune::test {

class GlooTest : public QObject {
    Q_OBJECT

private slots:
    void everyCollectiveGivesTheRightData()
    {
        for (const int ranks : {1, 2, 3, 4}) {
            checkSelfTest(makeCpuBackend, ranks);
        }
    }

    void aLostRankIsNamed() { checkLostRanksAreNamed(makeCpuBackend); }

    void theCheckNoticesWrongData()
    {
        const Strings errors = runRanks(2, makeCpuBackend, [](const WorkerPlace& place, Backend& backend, Rendezvous&) {
            // Both take themselves for the first member, so both send the wrong share.
            CollectiveBuffers buffers(backend.device(), 4096);
            throw Error(
                concat(buffers.countWrong(*backend.connect("pair", {0, 1}), {.count = 50, .members = place.ranks})));
        });
        QCOMPARE(errors, (Strings{"50", "50"}));
    }
};

SHARDTUNE_TEST(GlooTest)

} // namespace shardtune::test

#include "gloo_test.moc"
