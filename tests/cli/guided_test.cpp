#include "engine/base/files.h"
#include "engine/store/calibrations.h"
#include "engine/store/schema.h"
#include "tests/support/workbench.h"

#include <map>

namespace shardtune::test {

class GuidedTest : public QObject {
    Q_OBJECT

    static std::filesystem::path writeGuided(const Workbench& bench, const Strings& behaviours,
                                             const std::string& patch = "")
    {
        return bench.writeFakeJob(behaviours, "'search_algo': {'name': 'guided'}, " + patch);
    }

private slots:
    void aTrialEndsOnceItIsKnownOrBeaten()
    {
        const Workbench bench;
        // Neither would ever end by itself.
        bench.cli({"run", writeGuided(bench, {"100_for_long", "1000_for_long"}, "'schedule_prior': ['mbs2']")});
        QCOMPARE(bench.statuses(), (Strings{"ok", "stopped_early"}));
        const Json beaten = bench.rows({"trials", "1"}).at(1);
        QVERIFY(beaten["metric"] == 100 && beaten["predicted_metric"] > 500);
        VERIFY_CONTAINS(beaten["cause"].get<std::string>(), "90% slower than the best");
        QCOMPARE(bench.rows({"runs"}).at(0)["best_metric"], 1000);
        QVERIFY(bench.survivors().empty());
    }

    void closeFinalistsRunAgainAndTie()
    {
        const Workbench bench;
        const Outcome outcome = bench.cli(
            {"run", bench.writeFakeJob({"1000", "1000"}, "'search_algo': {'name': 'guided', 'finalist_launches': 3}")});
        VERIFY_CONTAINS(outcome.output, "within the noise: a tie");
        VERIFY_CONTAINS(outcome.output, "with the luck of its launches taken out");
        VERIFY_CONTAINS(outcome.output, "on average over 3");
        QCOMPARE(bench.statuses(), Strings(6, "ok"));
    }

    void theWinnersEstimateIsListedAndTravelsWithItsRun()
    {
        const Workbench bench;
        const Json winner = bench.rows({"run", writeGuided(bench, {"1000", "990"})}).at(0);
        QVERIFY(winner["estimated_metric"] != winner["mean_metric"] && winner["estimate_error"] > 0);
        QVERIFY(winner["estimated_metric"] > 970 && winner["estimated_metric"] < 1020);
        QCOMPARE(bench.rows({"runs"}).at(0)["best_figure"], winner["estimated_metric"]);

        const std::string file = bench.write("run.json", bench.cli({"export", "1", "--as", "run"}).output);
        const Workbench other;
        other.cli({"import", file});
        QCOMPARE(other.rows({"runs"}).at(0)["best_figure"], winner["estimated_metric"]);
    }

    void onlyEarlierRunsOfTheSameJobAreTakenIn()
    {
        const Workbench bench;
        const auto firstReason = [&](const std::string& patch) -> std::string {
            bench.cli({"run", writeGuided(bench, {"900", "100"}, patch)});
            return bench.rows({"trials", concat(bench.rows({"runs"}).size())}).at(0)["reason"];
        };
        QVERIFY(!contains(firstReason("'task_limit': 2"), "earlier"));
        VERIFY_CONTAINS(firstReason("'task_limit': 1"), "after 2 earlier trials");
        QVERIFY(!contains(firstReason("'task_limit': 1, 'model_cfg': {'num_layers': 4}"), "earlier"));

        const std::string viaScript = "'task_limit': 1, 'command': ['sh', 'train.sh', '{micro_batch_size}']";
        bench.write("train.sh", "echo samples_per_second: 5$1");
        firstReason(viaScript);
        VERIFY_CONTAINS(firstReason(viaScript), "earlier");
        bench.write("train.sh", "echo samples_per_second: 50$1");
        QVERIFY(!contains(firstReason(viaScript), "earlier"));
    }

    void budgetsHold()
    {
        const Workbench bench;
        VERIFY_CONTAINS(bench.cli({"run", writeGuided(bench, {"100", "100"}, "'task_limit': 3")}).errors,
                        "task_limit (3) was reached");
        QCOMPARE(bench.statuses().size(), 3U);
        VERIFY_CONTAINS(bench.cli({"run", writeGuided(bench, {"sleep", "sleep"}, "'max_gpu_hours': 0.0005")}).errors,
                        "max_gpu_hours");
        QCOMPARE(bench.statuses(2), Strings{"cancelled"});
        VERIFY_CONTAINS(bench.cli({"run", writeGuided(bench, {"100"}, "'buffer': 100")}).errors,
                        "buffer needs a limit");
    }

    void aFirstResultFarOffIsPointedOut()
    {
        const Workbench bench;
        const std::string errors =
            bench
                .cli({"run",
                      writeGuided(bench, {"900000000"},
                                  "'model_cfg': {'hidden_size': 4096, 'num_attention_heads': 32, 'vocab_size': 1000}")})
                .errors;
        VERIFY_CONTAINS(errors, "times faster than predicted. Check that model_cfg");
    }

    void theExampleFindsAWinnerAndIsCalibratedOnce()
    {
        const Workbench bench;
        const Json smaller = patched(readTextFile(sourceFolder() / "resources/examples/builtin/tune.json"),
                                     "'model_cfg': {'num_layers': 2, 'seq_length': 16}, 'task_limit': 2");
        const std::string config = bench.write("tune.json", compactJson(smaller));
        VERIFY_CONTAINS(bench.cli({"plan", config}).errors, "CPU not calibrated");
        QVERIFY(!std::filesystem::exists(bench.database()));
        VERIFY_CONTAINS(bench.cli({"run", config}).output, "Winner");
        bench.cli({"run", config});
        QVERIFY(!contains(bench.cli({"plan", config}).errors, "not calibrated"));
        QCOMPARE(openDatabase(bench.database()).selectInteger("SELECT count(*) FROM probes"), 1);

        const Json figures = bench.rows({"calibrate", config}).at(0);
        QVERIFY(figures["fp32_tflops"] > 0 && figures["memory_gb_s"] > 0 && figures["link_gb_s"] > 0);
    }

    void aStoredBenchmarkReachesThePredictions()
    {
        const Workbench bench;
        const std::string config = sourceFolder() / "resources/examples/builtin/tune.json";
        const auto link = [&] {
            return bench.rows({"explain", config, "--strategy", "dp2"})["exposed_communication"].at(0)["link"];
        };
        QCOMPARE(link(), "nominal");
        bench.cli({"comm", "bench", "--ranks", "2", "--collectives", "all_reduce", "--iterations", "2"});
        QCOMPARE(link(), "measured");
    }
};

SHARDTUNE_TEST(GuidedTest)

} // namespace shardtune::test

#include "guided_test.moc"
