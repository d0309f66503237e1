#include "engine/runtime/cpu/cpu_backend.h"
#include "tests/support/backend_faults.h"
#include "tests/support/helpers.h"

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
};

SHARDTUNE_TEST(GlooTest)

} // namespace shardtune::test

#include "gloo_test.moc"
