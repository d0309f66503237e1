#include "tests/support/workbench.h"

namespace shardtune::test {

/// What a whole run makes of jobs that mislead.
class WinnerTest : public QObject {
    Q_OBJECT

    /// A grid of micro batches 1 and 2 on one rank. The script has `mbs`, and `steps COUNT MS [LOSS]`, whose last two
    /// are arithmetic in `step`.
    static void writeJob(const Workbench& bench, const std::string& script, const std::string& patch = "")
    {
        bench.write("job.sh", "mbs=$1; step=0\n"
                              "steps() { for _ in $(seq $1); do ((++step)); sleep ${PAUSE:-0}\n"
                              "    echo step $step loss: $((${3:-100 - step})) step_ms: $(($2)); done; }\n" +
                                  script + '\n');
        const Json base =
            patched("{'gpu': 'CPU', 'gpus_per_node': 1, 'micro_batch_size': [1, 2]}",
                    "'model_cfg': {'num_layers': 2, 'global_batch_size': 8}, "
                    "'metric_cfg': {'name': 'step_ms', 'unit': 'ms/step'}, 'search_algo': {'name': 'grid'}, "
                    "'command': ['bash', 'job.sh', '{micro_batch_size}']");
        bench.write("tune.json", compactJson(patched(compactJson(base), patch)));
    }

    static Json winnerOf(const Workbench& bench, const Strings& options = {})
    {
        Strings words = {"run", "tune.json"};
        words.insert(words.end(), options.begin(), options.end());
        return bench.rows(words).at(0);
    }

private slots:
    void aHangBeforeTheTimeLimitIsAFailure()
    {
        const Workbench bench;
        writeJob(bench, "PAUSE=0.02 steps 10 '30 / mbs'; ((mbs == 1)) || sleep 600", "'max_time_per_task': 6");
        QCOMPARE(winnerOf(bench)["micro_batch_size"], 1);
        QCOMPARE(bench.statuses(), (Strings{"ok", "stalled"}));
    }

    void aLimitDuringEvaluationIsNoHang()
    {
        const Workbench bench;
        writeJob(bench, "steps 10 30; while sleep 0.05; do echo val_loss 2; done",
                 "'max_time_per_task': 3, 'micro_batch_size': 1");
        QCOMPARE(winnerOf(bench)["status"], "ok");
    }

    void aWrongLossIsRuledOutAndStaysSoInARunFile()
    {
        const Workbench bench;
        const std::string script = "steps 30 '40 / mbs' 'mbs == 4 ? 100 : 100 - 2 * step'";
        writeJob(bench, script, "'micro_batch_size': [1, 2, 4]");
        const Outcome run = bench.cli({"run", "tune.json"});
        VERIFY_CONTAINS(run.output, "Winner      trial 2");
        VERIFY_CONTAINS(run.output, "(trial 3): its loss at step 30 is 100, where 40 is expected");
        bench.cli({"export", "1", "--as", "run", "--output", "run.json"});
        const Workbench other;
        other.cli({"import", bench.folder() / "run.json"});
        VERIFY_CONTAINS(other.column("ruled_out").at(2).get<std::string>(), "its loss");

        writeJob(bench, script, "'micro_batch_size': [1, 2, 4], 'search_algo': {'compare_losses': false}");
        QCOMPARE(winnerOf(bench)["micro_batch_size"], 4);
    }

    void aSearchCutShortSaysSoBesideItsWinner()
    {
        const Workbench bench;
        writeJob(bench, "steps 10 30", "'task_limit': 1");
        VERIFY_CONTAINS(bench.cli({"run", "tune.json"}).output, "Cut short   task_limit (1) was reached");

        writeJob(bench, "steps 10 '30 / mbs'; ((mbs == 1)) || PAUSE=0.05 steps 9000 15", "'max_search_time': 4");
        const Json winner = winnerOf(bench);
        QCOMPARE(winner["micro_batch_size"], 1);
        VERIFY_CONTAINS(winner["cut_short"].get<std::string>(), "max_search_time");
    }

    void stepsThatKeepSlowingAreNoClearWin()
    {
        const Workbench bench;
        writeJob(bench, "steps 30 'mbs == 1 ? 100 + step : 150'");
        const Json winner = winnerOf(bench);
        QVERIFY(winner["tie"].get<bool>());
        VERIFY_CONTAINS(winner["doubts"].get<std::string>(), "getting slower");
    }

    void theDefaultsPassNoStrategyOver()
    {
        const Workbench bench;
        writeJob(bench, "steps 10 'mbs == 2 ? 10 : 20'",
                 "'micro_batch_size': [1, 2, 4], 'schedule_mode': 'performance'");
        QCOMPARE(winnerOf(bench)["micro_batch_size"], 2);

        Warnings warnings;
        QCOMPARE(configWith("'search_algo': null, 'need_baseline': true", warnings).search.algorithm,
                 Algorithm::Guided);
        VERIFY_CONTAINS(join(warnings, "\n"), "no effect on the guided search");
    }

    void resultsOfAChangedJobAreNotTakenOver()
    {
        const Workbench bench;
        writeJob(bench, "steps 10 '10 * mbs'");
        QCOMPARE(winnerOf(bench)["micro_batch_size"], 1);
        VERIFY_CONTAINS(winnerOf(bench, {"--resume-from", "1"})["reason"].get<std::string>(), "not launched");
        writeJob(bench, "steps 10 '20 / mbs'");
        QCOMPARE(winnerOf(bench, {"--resume-from", "1"})["micro_batch_size"], 2);
    }
};

SHARDTUNE_TEST(WinnerTest)

} // namespace shardtune::test

#include "winner_test.moc"
