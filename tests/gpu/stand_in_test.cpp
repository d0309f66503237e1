#include "engine/runtime/benchmark_loop.h"
#include "engine/runtime/collective_check.h"
#include "engine/runtime/cpu/cpu_backend.h"
#include "engine/runtime/cuda/cuda_backend.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/support/backend_faults.h"
#include "tests/support/helpers.h"
#include "tests/support/jobs.h"

namespace shardtune::test {

class StandInTest : public QObject {
    Q_OBJECT

    static Strings errorsOfAllReduce(int ranks, std::int64_t bytes, const std::function<void()>& onceConnected = [] {})
    {
        return runRanks(ranks, makeCudaBackend, [&](const WorkerPlace& place, Backend& backend, Rendezvous&) {
            CollectiveBuffers buffers(backend.device(), bytes);
            const auto communicator = backend.connect("pair", {0, 1});
            onceConnected();
            buffers.countWrong(*communicator, {.count = 8, .member = place.rank, .members = 2});
        });
    }

private slots:
    void initTestCase() { qputenv("NCCL_SOCKET_IFNAME", "lo"); }
    void cleanup() { QCOMPARE(join(stand_in::takeBreaches(), "; "), ""); }

    void theStandInNoticesABreach()
    {
        runRanks(2, makeCudaBackend, [](const WorkerPlace& place, Backend& backend, Rendezvous&) {
            CollectiveBuffers buffers(backend.device(), 4096);
            buffers.countWrong(*backend.connect("pair", {0, 1}),
                               {.count = 8 + place.rank, .member = place.rank, .members = 2});
        });
        QCOMPARE(stand_in::takeBreaches(), Strings{"all members must make the same call"});
    }

    void everyCollectiveGivesTheRightData()
    {
        for (const int ranks : {1, 3}) {
            checkSelfTest(makeCudaBackend, ranks);
        }
        QCOMPARE(stand_in::machine().aborts, 0);
    }

    void strategiesTrainAsOnTheCpu()
    {
        std::mt19937 random(5);
        for (int drawn = 0; drawn < 30; ++drawn) {
            const Job job = randomJob(random, drawn % 3 == 0 ? 2 : 4);
            const double deviation =
                largestDeviation(trainRanks(job, 2, makeCudaBackend).back(), trainRanks(job, 2, makeCpuBackend).back());
            QVERIFY2(deviation < 1e-4, describeJob(job).c_str());
        }
    }

    void everyPrecisionUsesProductsThatCublasHas()
    {
        for (const char* level : {"o1", "o2", "o2 master_gradients=false", "o3"}) {
            const Job job = jobWith(kSmallLlama, "mp2 mbs8", concat("num_layers=1 dtype=bf16 amp_level=", level));
            QVERIFY(largestDeviation(trainRanks(job, 1, makeCudaBackend).back(),
                                     trainRanks(job, 1, makeCpuBackend).back()) < 1e-2);
        }
    }

    void aLostRankIsNamed() { checkLostRanksAreNamed(makeCudaBackend); }

    void anAsynchronousErrorAbortsEveryRank()
    {
        for (const std::string& error : errorsOfAllReduce(2, 4096, [] { stand_in::machine().networkIsDown = true; })) {
            VERIFY_CONTAINS(error, "NCCL error: remote process exited");
        }
        QCOMPARE(stand_in::machine().aborts, 2);
    }

    void whatTheMachineLacksIsSaidPlainly()
    {
        VERIFY_CONTAINS(errorsOfAllReduce(2, std::int64_t{1} << 40U).front(), "the send buffer needs 1 TiB");
        stand_in::machine().gpus = 1;
        VERIFY_CONTAINS(errorsOfAllReduce(2, 4096).front(), "this node has 1 visible GPU for 2 ranks");
        stand_in::machine().hasDriver = false;
        VERIFY_CONTAINS(errorsOfAllReduce(2, 4096).front(), "there is no NVIDIA driver");
    }

    void everyKindOfBenchmarkRuns()
    {
        for (const BenchmarkKind kind :
             {BenchmarkKind::Collectives, BenchmarkKind::Traffic, BenchmarkKind::Links, BenchmarkKind::GradientSync}) {
            const BenchmarkPlan plan{.kind = kind,
                                     .maxBytes = 1024,
                                     .iterations = 2,
                                     .job = jobWith(kSmallGpt, "sharding2 pp2", "num_layers=2 dtype=bf16"),
                                     .rings = {2}};
            std::atomic<std::size_t> soundRows = 0;
            const Strings errors =
                runRanks(4, makeCudaBackend, [&](const WorkerPlace& place, Backend& backend, Rendezvous&) {
                    runBenchmark(plan, place, backend,
                                 [&](const Measurement& row) { soundRows += row.wrong == 0 && row.time > 0 ? 1 : 0; });
                });
            QCOMPARE(join(errors, ""), "");
            QCOMPARE(soundRows, 4 * casesOf(plan, {0, 4, 4}).size());
        }
    }
};

SHARDTUNE_TEST(StandInTest)

} // namespace shardtune::test

#include "stand_in_test.moc"
