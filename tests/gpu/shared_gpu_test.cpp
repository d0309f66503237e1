#include "engine/core/files.h"
#include "engine/runtime/cpu/cpu_backend.h"
#include "engine/trial/log/log_file.h"
#include "engine/trial/node/free_ports.h"
#include "engine/trial/node/node_description.h"
#include "engine/trial/worker_command.h"
#include "tests/support/helpers.h"
#include "tests/support/jobs.h"

#include <QProcess>

namespace shardtune::test {

/// Several ranks of the real CUDA worker on a single GPU. NCCL allows that only to ranks that it believes to be on
/// different hosts, so each gets a host id of its own and they talk through loopback sockets.
class SharedGpuTest : public QObject {
    Q_OBJECT

    struct Ranks {
        Ranks(int count, const Strings& arguments)
        {
            QStringList words;
            for (const std::string& argument : arguments) {
                words.append(QString::fromStdString(argument));
            }
            QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
            environment.insert("WORLD_SIZE", QString::number(count));
            environment.insert("MASTER_PORT", QString::number(findFreePorts(1).front()));
            environment.insert("NCCL_SOCKET_IFNAME", "lo");
            environment.insert("NCCL_IB_DISABLE", "1");
            // True fp32, so that the CPU's results are a tight reference.
            environment.insert("NVIDIA_TF32_OVERRIDE", "0");
            for (int rank = 0; rank < count; ++rank) {
                environment.insert("RANK", QString::number(rank));
                environment.insert("NCCL_HOSTID", QString("rank-%1").arg(rank));
                QProcess& process = *processes.emplace_back(std::make_unique<QProcess>());
                process.setProcessEnvironment(environment);
                process.setProcessChannelMode(QProcess::MergedChannels);
                process.setStandardOutputFile(QString::fromStdString(logOf(rank)));
                process.start(QString::fromStdString(workerProgram(false)), words);
            }
        }

        std::filesystem::path logOf(int rank) const { return scratch.folder() / concat("rank.", rank); }

        /// Waits for all, and gives the logs of those that failed.
        std::string failures() const
        {
            std::string logs;
            for (int rank = 0; rank < std::ssize(processes); ++rank) {
                QProcess& process = *processes[rank];
                process.waitForFinished(60'000);
                if (process.state() != QProcess::NotRunning || process.exitStatus() != QProcess::NormalExit ||
                    process.exitCode() != 0) {
                    logs += concat("rank ", rank, ": ", readTextFile(logOf(rank)));
                }
            }
            return logs;
        }

        Scratch scratch;
        std::vector<std::unique_ptr<QProcess>> processes;
    };

    static Strings trainingOf(const Job& job, int steps)
    {
        Strings words = {"train", concat("steps=", steps), "timeout_s=30"};
        std::ranges::copy(encodeJob(job), std::back_inserter(words));
        return words;
    }

    static void compareWithTheCpu(const Job& job, double tolerance)
    {
        const int steps = 3;
        const Ranks ranks(job.strategy.gpus(), trainingOf(job, steps));
        const std::string failures = ranks.failures();
        QVERIFY2(failures.empty(), concat(describeJob(job), '\n', failures).c_str());
        const std::vector<double> losses = readLogFile(ranks.logOf(job.strategy.gpus() - 1), "loss").values;
        const std::vector<StepReport> reference = trainRanks(job, steps, makeCpuBackend).back();
        QCOMPARE(losses.size(), reference.size());
        for (int step = 0; step < steps; ++step) {
            const double deviation = std::abs(losses[step] / *reference[step].loss - 1);
            QVERIFY2(deviation < tolerance, concat(describeJob(job), " deviates by ", deviation).c_str());
        }
    }

private slots:
    void init()
    {
        if (countLocalGpus() == 0) {
            QSKIP("this machine has no GPU");
        }
    }

    void everyCollectiveGivesTheRightData() { QCOMPARE(Ranks(3, {"--self-test"}).failures(), ""); }

    void strategiesTrainAsOnTheCpu_data()
    {
        QTest::addColumn<int>("seed");
        for (int seed = 0; seed < 24; ++seed) {
            QTest::addRow("%d", seed) << seed;
        }
    }

    void strategiesTrainAsOnTheCpu()
    {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        compareWithTheCpu(randomJob(random, seed % 3 == 0 ? 2 : 4), 1e-4);
    }

    void everyPrecisionTrainsAsOnTheCpu()
    {
        for (const char* precision : {"bf16 amp_level=o1", "bf16 amp_level=o3", "fp16 amp_level=o2"}) {
            compareWithTheCpu(jobWith(kSmallLlama, "mp2 mbs8", concat("num_layers=1 dtype=", precision)), 1e-2);
        }
    }

    void aLostRankIsNamed()
    {
        const Ranks ranks(2, trainingOf(jobWith(kSmallGpt, "mp2 mbs8"), 1'000'000));
        QTRY_VERIFY_WITH_TIMEOUT(contains(readSystemFile(ranks.logOf(1)).value_or(""), "step 2"), 60'000);
        ranks.processes[1]->kill();
        QVERIFY(ranks.processes[0]->waitForFinished(20'000));
        VERIFY_CONTAINS(readTextFile(ranks.logOf(0)), "rank 1");
    }
};

SHARDTUNE_TEST(SharedGpuTest)

} // namespace shardtune::test

#include "shared_gpu_test.moc"
