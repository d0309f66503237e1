#include "engine/trial/log/log_file.h"
#include "engine/trial/verdict.h"
#include "tests/support/helpers.h"

#include <csignal>

namespace shardtune::test {

class VerdictTest : public QObject {
    Q_OBJECT

    static Verdict judged(const TrialEnding& ending, const Strings& rankLogs)
    {
        TrialLogs logs("ips", static_cast<int>(rankLogs.size()), ending.spawnsOwnRanks);
        for (int rank = 0; rank < logs.processes(); ++rank) {
            logs.feed(rank, rankLogs[rank] + '\n');
        }
        return judgeTrial(ending, logs, "ips");
    }

    static inline const std::string kOom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB";
    static inline const std::string kNccl = "DistBackendError: NCCL error in ProcessGroupNCCL.cpp";

private slots:
    void aLogShowsItsOutcome_data()
    {
        QTest::addColumn<QString>("outcome");
        const auto row = [](const char* outcome, const char* log) { QTest::newRow(log) << outcome; };
        row("oom",
            "RuntimeError: HIP out of memory. Tried to allocate 2 GiB; set max_split_size_mb to avoid fragmentation");
        row("oom", "MemoryError: \nOut of memory error on GPU 3.");
        row("oom", "NCCL WARN Cuda failure 2 'out of memory'\nncclUnhandledCudaError: Call to CUDA function failed.");
        row("oom", "XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.");
        row("host_oom", "terminate called after throwing an instance of 'std::bad_alloc'");
        row("host_oom", "srun: error: n1: task 0: Out Of Memory");
        row("host_oom", "Traceback (most recent call last):\nMemoryError");
        row("host_oom", "Killed");
        row("nccl_error",
            "Watchdog caught collective operation timeout\nslurmstepd: error: CANCELLED DUE TO TIME LIMIT");
        row("timeout", "slurmstepd: error: CANCELLED DUE TO TIME LIMIT\nNCCL error: remote process exited");
        row("nan", "lm loss: NaN | grad norm: 1\nips: 1\nips: 1\nips: 1\nips: 1");
        row("nan", "AssertionError: Rank 3: found NaN in local forward loss calculation");
        row("error", "CUDA error: device-side assert triggered\nCUDA error: CUBLAS_STATUS_ALLOC_FAILED");
        row("error", "CUDA error: an illegal memory access was encountered\nNCCL error: unhandled cuda error");
        row("error", "train.py: error: unrecognized arguments: --tp");
        row("error", "Segmentation fault (core dumped)");
        row("ok", "Reduce the batch size if you run out of memory");
        row("ok", "number of nan iterations: 0 | grad norm: nan | eval_loss: nan | loss info");
        row("ok", "NCCL WARN NET/IB : no device found\nTORCH_NCCL_ASYNC_ERROR_HANDLING=1");
        row("ok", "validation error: 0.23");
        row("ok", "UserWarning: could not load: OSError: no such file");
        row("ok", "ConnectionError: upload failed\nips: 1\nips: 1\nips: 1");
    }

    void aLogShowsItsOutcome()
    {
        const Scratch scratch;
        const LogReport report = readLogFile(scratch.write("log", QTest::currentDataTag()), "ips");
        QTEST(QString::fromUtf8(kTrialStatusNames[report.outcome()].data()), "outcome");
    }

    void theRankThatRanOutOfMemoryIsBlamedThoughItsPeerExitedFirst()
    {
        const Verdict verdict =
            judged({.firstFailure = ProcessExit{0, 1}}, {kNccl, "ips: 1\nTraceback (most recent call last):\n" + kOom});
        QCOMPARE(verdict.status, TrialStatus::Oom);
        QCOMPARE(verdict.rank, 1);
        QCOMPARE(verdict.cause, kOom);
        QCOMPARE(verdict.evidence, "ips: 1\nTraceback (most recent call last):\n" + kOom);
    }

    void aRanksOwnErrorOutweighsItsEchoes()
    {
        for (const int firstToExit : {0, 1}) {
            const Verdict verdict = judged({.firstFailure = ProcessExit{firstToExit, 1}}, {kNccl, "KeyError: 'lr'"});
            QCOMPARE(verdict.cause, "KeyError: 'lr'");
            QCOMPARE(verdict.rank, 1);
        }
        QCOMPARE(judged({.firstFailure = ProcessExit{0, 1}}, {kNccl, kNccl}).status, TrialStatus::NcclError);
    }

    void aKillIsHostMemoryOnlyIfTheKernelSaysSo()
    {
        QCOMPARE(judged({.firstFailure = ProcessExit{1, 0, SIGKILL, true}}, {kNccl, ""}).status, TrialStatus::HostOom);
        const Verdict verdict = judged({.firstFailure = ProcessExit{1, 0, SIGKILL, false}}, {kNccl, ""});
        QCOMPARE(verdict.status, TrialStatus::Error);
        VERIFY_CONTAINS(verdict.cause, "signal 9");
    }

    void aLaunchersLogNamesTheRank()
    {
        const Verdict verdict = judged({.firstFailure = ProcessExit{0, 1}, .spawnsOwnRanks = true},
                                       {"[rank3]: " + kOom + "\nChildFailedError:"});
        QCOMPARE(verdict.rank, 3);
    }

    void theTimeLimitIsANormalEndGivenReadings()
    {
        const TrialEnding atLimit{.intervention = Intervention{Intervention::Kind::TimeLimit}};
        QCOMPARE(judged(atLimit, {"ips: 1"}).status, TrialStatus::Ok);
        QCOMPARE(judged(atLimit, {"loading"}).status, TrialStatus::Timeout);
        QCOMPARE(judged(atLimit, {"ips: 1", kOom}).status, TrialStatus::Oom);
    }

    void aCleanExitOverrulesErrorsButNotOutOfMemory()
    {
        QCOMPARE(judged({}, {"ips: 1\n" + kNccl}).status, TrialStatus::Ok);
        QCOMPARE(judged({}, {"ips: 1\n" + kOom}).status, TrialStatus::Oom);
        QCOMPARE(judged({}, {kOom + "\nips: 1\nips: 1\nips: 1"}).status, TrialStatus::Ok);
        VERIFY_CONTAINS(judged({}, {"done"}).cause, "without a figure for \"ips\"");
    }
};

SHARDTUNE_TEST(VerdictTest)

} // namespace shardtune::test

#include "verdict_test.moc"
