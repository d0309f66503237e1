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
        site.servers.shell("sbatch -N2 --exclusive -o /dev/null --wrap 'sleep 600'");
        QTRY_COMPARE_WITH_TIMEOUT(site.servers.shell("squeue -h -o %T"), "RUNNING", 30'000);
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

    void containersGetTheTrialsFolder()
    {
        // Neither runtime is at hand, so stand-ins note their arguments and run the command outside any container.
        Site site;
        const auto standIn = [&](const std::string& name, const std::string& body) {
            std::filesystem::permissions(
                site.bench.write("bin/" + name,
                                 "#!/bin/bash\necho \"$@\" >>'" + (site.bench.folder() / name).string() + "'\n" + body),
                std::filesystem::perms::owner_all);
        };
        standIn("apptainer", R"(exec "${@:5}")");
        standIn(
            "srun",
            R"(for word; do [[ $word == --container-* ]] || kept+=("$word"); done; exec /usr/bin/srun "${kept[@]}")");
        site.bench.environment.insert("PATH", QString::fromStdString(site.bench.folder() / "bin:") +
                                                  site.bench.environment.value("PATH"));
        int run = 0;
        for (const auto& [runtime, program] : {std::pair("apptainer", "apptainer"), {"pyxis", "srun"}}) {
            site.bench.writeModelledJob(concat("'launcher': {", kLauncher, ", 'container': {'runtime': '", runtime,
                                               "', 'image': '", runtime, ".img', 'mounts': ['/data']}}"));
            QCOMPARE(site.bench.cli({"run", "tune.json"}).status, 0);
            const std::string calls = readTextFile(site.bench.folder() / program);
            VERIFY_CONTAINS(calls, "/data," + site.bench.column("folder", ++run).at(0).get<std::string>());
            VERIFY_CONTAINS(calls, concat(runtime, ".img"));
        }
        const Json runs = site.bench.rows({"runs"});
        QVERIFY(runs.at(0)["fingerprint"] != runs.at(1)["fingerprint"]);
    }
};

SHARDTUNE_TEST(SlurmTest)

} // namespace shardtune::test

#include "slurm_test.moc"
