#include "engine/core/files.h"
#include "engine/core/shell_words.h"
#include "tests/integration/cluster_checks.h"

namespace shardtune::test {

class SlurmTest : public QObject {
    Q_OBJECT

    static constexpr const char* kLauncher = "'name': 'slurm', 'partition': 'p', 'time': '10'";

    struct Site {
        Site() { servers.startSlurm(bench.environment); }

        void checkNoJobIsLeft() const
        {
            QTRY_COMPARE_WITH_TIMEOUT(servers.shell("sleep 0.2; squeue -h --name=shardtune"), "", 60'000);
        }

        /// Makes job 1 someone else's, which holds both nodes.
        void fillCluster() const
        {
            servers.shell("sbatch -N2 --exclusive -o /dev/null --wrap 'sleep 600'");
            QTRY_COMPARE_WITH_TIMEOUT(servers.shell("squeue -h -o %T"), "RUNNING", 30'000);
        }

        Workbench bench;
        Servers servers;
    };

private slots:
    void init()
    {
        if (!canStartServer("/usr/sbin/slurmctld")) {
            QSKIP("this needs Slurm and root");
        }
    }

    void theBuiltInTrainerSpansNodesInOneAllocation()
    {
        const Site site;
        checkBuiltInTrainerSpansNodes(site.bench, kLauncher);
        QCOMPARE(site.servers.shell("squeue -h -t all -o %i"), "1");
        site.checkNoJobIsLeft();
    }

    void aBenchmarkSpansNodes()
    {
        const Site site;
        checkBenchmarkSpansNodes(site.bench, kLauncher);
        site.checkNoJobIsLeft();
    }

    void argumentsAndFilesArrive()
    {
        const Site site;
        checkArgumentsAndFilesArrive(site.bench, kLauncher);
    }

    void twoJobsRunTwoTrials()
    {
        const Site site;
        checkTwoTrialsRunAtOnce(site.bench, concat(kLauncher, ", 'trials_at_once': 2"));
        site.checkNoJobIsLeft();
    }

    void timeInTheQueueIsNotTheTrials()
    {
        const Site site;
        site.bench.writeModelledJob(
            concat("'nodes': 2, 'gpus_per_node': 1, 'micro_batch_size': [1, 2], 'max_time_per_task': 4, 'launcher': {",
                   kLauncher, ", 'allocation': 'per_trial'}"));
        // The first trial queues another's job, which the second has to wait for.
        const Outcome run = site.bench.cli(
            {"run", "tune.json", "--", "sh", "-c",
             R"sh([ $RANK-{micro_batch_size} != 0-1 ] || env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" sbatch -N2 --exclusive --wrap 'sleep 6'; echo samples_per_second 1)sh"});
        QVERIFY2(site.bench.statuses() == Strings(2, "ok"), run.errors.c_str());
        VERIFY_CONTAINS(site.bench.trialFile(1, "workerlog.0"), "Submitted batch job 2");
        VERIFY_CONTAINS(run.errors, "waiting in Slurm's queue as job 3");
        QVERIFY(site.bench.column("queued_s").at(1) > 4);
        QVERIFY(site.bench.column("duration_s").at(1) < site.bench.column("queued_s").at(1));
    }

    void stopAndTheRunnersDeathTakeTheJobOutOfTheQueue()
    {
        const Site site;
        site.fillCluster();
        site.bench.writeModelledJob(concat("'launcher': {", kLauncher, "}"));
        QCOMPARE(site.bench.cli({"run", "tune.json", "--detach"}).output, "1\n");
        QTRY_COMPARE_WITH_TIMEOUT(site.bench.rows({"runs"}).at(0)["end_reason"],
                                  Json("waiting in Slurm's queue as job 2"), 30'000);
        QCOMPARE(site.bench.cli({"stop", "1"}).status, 0);
        site.checkNoJobIsLeft();

        const auto runner = site.bench.startCli({"run", "tune.json"});
        QTRY_COMPARE_WITH_TIMEOUT(site.servers.shell("squeue -h -o %T --name=shardtune"), "PENDING", 30'000);
        runner->kill();
        runner->waitForFinished();
        site.checkNoJobIsLeft();
        site.servers.shell("scancel 1");
    }

    void aResumedRunQueuesAgainAndChecksItsNodes()
    {
        Site site;
        site.fillCluster();
        site.bench.writeFakeJob({"100", "sleep", "300"},
                                concat("'nodes': 2, 'gpus_per_node': 1, 'launcher': {", kLauncher, "}"));
        site.bench.cli({"run", "tune.json", "--detach"});
        QCOMPARE(site.bench.cli({"stop", "1"}).status, 0);
        site.servers.shell("scancel 1");

        site.bench.cli({"resume", "1", "--detach"});
        QVERIFY(site.bench.awaitReadyRanks(2));
        for (const char* verb : {"pause", "skip", "stop"}) {
            QCOMPARE(site.bench.cli({verb, "1"}).status, 0);
        }
        site.bench.environment.insert("NCCL_ALGO", "Tree");
        VERIFY_CONTAINS(site.bench.cli({"resume", "1"}).errors, "would not compare with its old ones: NCCL_ALGO");
        site.bench.environment.remove("NCCL_ALGO");
        QCOMPARE(site.bench.cli({"resume", "1"}).status, 0);
        QCOMPARE(site.bench.statuses(), (Strings{"ok", "cancelled", "ok"}));
        site.checkNoJobIsLeft();
    }

    void aQueuedBenchmarkIsListedAndCanBeStopped()
    {
        const Site site;
        site.fillCluster();
        site.bench.writeModelledJob(concat("'launcher': {", kLauncher, "}"));
        const Strings bench = {"comm",   "bench",       "tune.json", "--collectives",
                               "reduce", "--max-bytes", "4K",        "--detach"};
        const auto listed = [&](int benchmark) { return site.bench.rows({"comm", "list"}).at(benchmark - 1); };

        QCOMPARE(site.bench.cli(bench).output, "1\n");
        QTRY_COMPARE_WITH_TIMEOUT(listed(1)["status"], Json("queued"), 30'000);
        QCOMPARE(listed(1)["end_reason"], Json("waiting in Slurm's queue as job 2"));
        QCOMPARE(site.bench.cli({"comm", "stop", "1"}).status, 0);
        QCOMPARE(listed(1)["status"], Json("stopped"));
        site.checkNoJobIsLeft();

        QCOMPARE(site.bench.cli(bench).output, "2\n");
        QTRY_COMPARE_WITH_TIMEOUT(listed(2)["status"], Json("queued"), 30'000);
        site.servers.shell("scancel 1");
        QTRY_COMPARE_WITH_TIMEOUT(listed(2)["status"], Json("finished"), 60'000);
        QCOMPARE(listed(2)["gpu"], Json("CPU"));
        site.checkNoJobIsLeft();
    }

    void stopEndsARunningJob()
    {
        const Site site;
        site.bench.writeFakeJob({"hang_at_start"},
                                concat("'nodes': 2, 'gpus_per_node': 1, 'launcher': {", kLauncher, "}"));
        QCOMPARE(site.bench.cli({"run", "tune.json", "--detach"}).output, "1\n");
        QVERIFY(site.bench.awaitReadyRanks(2));
        QCOMPARE(site.servers.shell("squeue -h -o %T"), "RUNNING");
        QCOMPARE(site.bench.cli({"stop", "1"}).status, 0);
        QCOMPARE(site.bench.statuses(), Strings{"cancelled"});
        checkNoProcessIsLeft(site.bench);
        site.checkNoJobIsLeft();
    }

    void gpusAreRequestedAsGres()
    {
        Site site;
        site.bench.environment.remove("CUDA_VISIBLE_DEVICES");
        site.bench.environment.insert("LD_LIBRARY_PATH", QString::fromStdString(programFolder() / "../fake-driver"));
        site.bench.environment.insert("WORKBENCH", QString::fromStdString(site.bench.folder()));
        const auto tuneOn = [&](int gpus) {
            site.bench.writeModelledJob(
                concat("'gpu': 'H100', 'nodes': 2, 'gpus_per_node': ", gpus, ", 'launcher': {", kLauncher, "}"));
            return site.bench.cli({"run", "tune.json", "--", "sh", "-c",
                                   "echo GPUs $CUDA_VISIBLE_DEVICES; squeue -h -o %b; echo samples_per_second 1"});
        };
        const Outcome run = tuneOn(2);
        QVERIFY2(run.status == 0, run.errors.c_str());
        // Slurm sets the variable only for a step that holds GPUs.
        VERIFY_CONTAINS(site.bench.trialFile(1, "workerlog.3"), "GPUs 0,1\ngres:gpu:2");
        VERIFY_CONTAINS(tuneOn(4).errors, "Requested node configuration is not available");
    }

    void accountAndQosReachTheController()
    {
        const Site site;
        site.bench.writeModelledJob(concat("'launcher': {", kLauncher, ", 'account': 'physics', 'qos': 'night'}"));
        const Outcome run = site.bench.cli(
            {"run", "tune.json", "--", "sh", "-c", "squeue -h -o '%a %P %l'; echo samples_per_second 1"});
        QVERIFY2(run.status == 0, run.errors.c_str());
        VERIFY_CONTAINS(site.bench.trialFile(1, "workerlog.0"), "physics p 10:00");
        // Without an accounting database a job keeps no QoS, so only the request shows it.
        VERIFY_CONTAINS(site.servers.log(), "qos=night");
    }

    void aPreemptedJobIsRetried()
    {
        const Site site;
        checkTrialIsRetriedAfter(site.bench, kLauncher, [&] {
            site.servers.shell("sbatch -p urgent -N2 --exclusive -o /dev/null --wrap 'sleep 2'");
        });
        QCOMPARE(site.servers.shell("squeue -h -t all -j 1 -o %T"), "PREEMPTED");
        site.checkNoJobIsLeft();
    }

    void theRunnersDeathEndsARunningJob()
    {
        const Site site;
        site.bench.writeFakeJob({"hang_at_start"},
                                concat("'nodes': 2, 'gpus_per_node': 1, 'launcher': {", kLauncher, "}"));
        const auto runner = site.bench.startCli({"run", "tune.json"});
        QVERIFY(site.bench.awaitReadyRanks(2));
        runner->kill();
        checkNoProcessIsLeft(site.bench);
        site.checkNoJobIsLeft();
    }

    void aCancelledJobIsRetried()
    {
        const Site site;
        checkTrialIsRetriedAfter(site.bench, kLauncher, [&] { site.servers.shell("scancel 1"); });
        site.checkNoJobIsLeft();
    }

    void aLostNodeIsRetried()
    {
        const Site site;
        checkTrialIsRetriedAfter(site.bench, kLauncher, [&] {
            site.servers.shell("scontrol update nodename=n2 state=down reason=test; sleep 2; scontrol update "
                               "nodename=n2 state=resume");
        });
        site.checkNoJobIsLeft();
    }

    void aRefusalGivesSlurmsWords()
    {
        const Site site;
        site.bench.writeModelledJob("'launcher': {'name': 'slurm', 'partition': 'none'}");
        VERIFY_CONTAINS(site.bench.cli({"run", "tune.json"}).errors, "invalid partition specified: none");
    }

    void theSubmittedTunerUsesItsOwnAllocation()
    {
        const Site site;
        site.bench.writeModelledJob(concat("'gpus_per_node': 1, 'micro_batch_size': [1, 2], 'launcher': {", kLauncher,
                                           ", 'trials_at_once': 2}"));
        const Outcome submitted =
            site.bench.cli({"run", "tune.json", "--submit", "--", "sh", "-c",
                            "echo $SLURMD_NODENAME >>nodes; echo samples_per_second {micro_batch_size}"});
        QVERIFY2(submitted.output == "1\n", submitted.errors.c_str());
        site.checkNoJobIsLeft();
        VERIFY_CONTAINS(readTextFile(site.bench.folder() / "shardtune-1.log"), "Winner      trial 2");
        QCOMPARE(site.servers.shell(concat("sort ", shellQuoted((site.bench.folder() / "nodes").string()))), "n1\nn2");
        QCOMPARE(site.servers.shell("squeue -h -t all -o %i"), "1");
    }

    void apptainerRunsEachRankInTheImage()
    {
        Site site;
        if (site.servers.shell("command -v apptainer").empty()) {
            QSKIP("this needs Apptainer");
        }
        // As for a cluster's users. For root, Apptainer would ask for every capability.
        site.bench.environment.insert("APPTAINER_NO_PRIVS", "1");
        const std::string image = site.bench.folder() / "image.sif";
        site.servers.shell(shellLine(Strings{sourceFolder() / "tests/integration/build_image.sh", image}));
        site.bench.write("data/set", "mounted\n");
        site.bench.writeModelledJob(concat("'nodes': 2, 'gpus_per_node': 1, 'launcher': {", kLauncher,
                                           ", 'container': {'runtime': 'apptainer', 'image': '", image,
                                           "', 'mounts': ['", (site.bench.folder() / "data").string(), ":/data']}}"));
        const Outcome run = site.bench.cli(
            {"run", "tune.json", "--", "sh", "-c",
             R"(echo $(cat /image-name /data/set data/set) "$2" >"$1/seen.$RANK"; echo samples_per_second 1)", "-",
             "{trial_dir}", "a  'b' $HOME"});
        QVERIFY2(run.status == 0, run.errors.c_str());
        QCOMPARE(site.bench.trialFile(1, "seen.1"), "test-image mounted mounted a  'b' $HOME\n");

        site.bench.writeModelledJob(concat("'launcher': {", kLauncher, "}"));
        QCOMPARE(site.bench.cli({"run", "tune.json"}).status, 0);
        const Json runs = site.bench.rows({"runs"});
        QVERIFY(runs.at(0)["fingerprint"] != runs.at(1)["fingerprint"]);
    }

    void pyxisIsToldTheImageAndTheMounts()
    {
        // Pyxis is not at hand, so a stand-in for srun notes its arguments and runs the step outside any container.
        Site site;
        const std::filesystem::path srun = site.bench.write("bin/srun", R"(#!/bin/bash
echo "$@" >>"$0.calls"
for word; do [[ $word == --container-* ]] || kept+=("$word"); done
exec /usr/bin/srun "${kept[@]}")");
        std::filesystem::permissions(srun, std::filesystem::perms::owner_all);
        site.bench.environment.insert("PATH", QString::fromStdString(site.bench.folder() / "bin:") +
                                                  site.bench.environment.value("PATH"));
        site.bench.writeModelledJob(
            concat("'launcher': {", kLauncher,
                   ", 'container': {'runtime': 'pyxis', 'image': 'train.sqsh', 'mounts': ['/data']}}"));
        QCOMPARE(site.bench.cli({"run", "tune.json"}).status, 0);
        VERIFY_CONTAINS(readTextFile(srun.string() + ".calls"),
                        "--container-image=train.sqsh --container-mounts=/data," +
                            site.bench.column("folder").at(0).get<std::string>());
    }
};

SHARDTUNE_TEST(SlurmTest)

} // namespace shardtune::test

#include "slurm_test.moc"
