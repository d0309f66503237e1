#include "engine/core/files.h"
#include "engine/trial/log/log_file.h"
#include "engine/trial/trial_result.h"
#include "tests/integration/environments.h"

namespace shardtune::test {

class PaddleScriptTest : public QObject {
    Q_OBJECT

private slots:
    void paddlesConfigAndArgumentsTuneARealScript()
    {
        Workbench bench;
        usePython(bench, "paddle");
        const std::string settings =
            R"({"recompute": false, "per_device_train_batch_size": 1, "gradient_accumulation_steps": 1})";
        bench.write("settings.json", settings);
        bench.write("tuner.json", R"({
            "dp_degree": "auto", "mp_degree": [1], "pp_degree": [1], "micro_batch_size": [1, 16], "use_recompute": "auto",
            "recompute_granularity": ["full"], "task_limit": 10, "max_time_per_task": 120,
            "model_cfg": {"num_layers": 4, "hidden_size": 64, "global_batch_size": 32},
            "metric_cfg": {"name": "ips", "OptimizationDirection": "Maximize"},
            "run_cmd": {
                "dp_degree": ["--dp_degree", ""],
                "micro_batch_size": ["./settings.json", "per_device_train_batch_size"],
                "gradient_accumulation_steps": ["./settings.json", "gradient_accumulation_steps"],
                "use_recompute": ["./settings.json", "recompute"],
                "search_stage": {"steps": ["--max_steps", "12"]},
                "run_best_stage": {"steps": ["--max_steps", "30"]}
            }
        })");
        const Outcome run = bench.cli({"--nproc_per_node", "2", "--auto_tuner_json", "tuner.json",
                                       sourceFolder() / "tests/integration/paddle_script.py", "./settings.json"});
        QVERIFY2(run.status == 0, run.errors.c_str());
        QCOMPARE(bench.statuses(), Strings(4, "ok"));
        // Sixteen passes over one sample each are far slower than one over sixteen.
        VERIFY_CONTAINS(run.output, "dp2 mbs16");

        const auto lossesOf = [](const Json& folder) {
            return readLogFile(logFileOf(folder.get<std::string>(), 0), "loss").values;
        };
        const std::vector<double> training = lossesOf(bench.column("folder", 2).at(0));
        QCOMPARE(training.size(), 30U);
        QVERIFY(training.back() < training.front());
        for (const Json& folder : bench.column("folder")) {
            QVERIFY(std::abs(lossesOf(folder).at(11) / training.at(11) - 1) < 1e-4);
        }
        QCOMPARE(readTextFile(bench.folder() / "settings.json"), settings);
        QVERIFY(bench.survivors().empty());
    }
};

SHARDTUNE_TEST(PaddleScriptTest)

} // namespace shardtune::test

#include "paddle_script_test.moc"
