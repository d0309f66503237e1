#include "engine/base/files.h"
#include "engine/config/framework/preset_files.h"
#include "tests/support/workbench.h"

namespace shardtune::test {

/// What the presets do, apart from what the real frameworks make of it, which is in the integration tests.
class FrameworksTest : public QObject {
    Q_OBJECT

    static constexpr const char* kMegatron = "'framework': 'megatron', 'metric_cfg': null, 'dp_degree': 1, "
                                             "'mp_degree': 2, 'env': {'METRIC': 'elapsed time per iteration (ms)'}";

    static Outcome runWith(const Workbench& bench, const Strings& arguments)
    {
        Strings words = {"run", "tune.json", "--", sourceFolder() / "tests/fixtures/modelled_trainer.sh"};
        words.insert(words.end(), arguments.begin(), arguments.end());
        return bench.cli(words);
    }

    static std::string argumentsOf(const Workbench& bench, int run = 1)
    {
        return join(split(bench.trialFile(1, "arguments", run), '\n'), " ");
    }

private slots:
    void aTrialLosesTheUsersOutputsAndTheFullTrainingKeepsThem()
    {
        const Workbench bench;
        bench.writeModelledJob(concat(kMegatron, ", 'run_best': true, 'use_recompute': false"));
        QCOMPARE(runWith(bench, {"--save", "/real", "--lr", "-1", "--load=/real", "--recompute-modules", "a", "b",
                                 "--tensor_model_parallel_size", "8", "--async-save", "data"})
                     .status,
                 0);
        const std::string trial = argumentsOf(bench);
        QVERIFY2(trial.starts_with("--lr -1 data --tensor-model-parallel-size 2 ") && !contains(trial, "/real"),
                 trial.c_str());
        VERIFY_CONTAINS(trial, "--exit-interval 20");
        VERIFY_CONTAINS(bench.trialFile(1, "environment"), "CUDA_DEVICE_MAX_CONNECTIONS=1\n");
        const std::string training = argumentsOf(bench, 2);
        QVERIFY2(training.starts_with(
                     "--save /real --lr -1 --load=/real --async-save data --tensor-model-parallel-size 2 ") &&
                     !contains(training, "--exit-interval"),
                 training.c_str());
    }

    void aWrapperThatWouldSaveOrIgnoreThePresetIsRefused()
    {
        const Workbench bench;
        bench.writeModelledJob(kMegatron);
        const auto errorWith = [&](const std::string& script) {
            bench.write("go.sh", script);
            return bench.cli({"run", "tune.json", "--", "bash", "go.sh"}).errors;
        };
        VERIFY_CONTAINS(errorWith("python3 pretrain.py\n"), "would ignore the arguments");
        VERIFY_CONTAINS(errorWith("ARGS=(--save \"$OUT\")\npython3 pretrain.py \"${ARGS[@]}\" \"$@\"\n"),
                        "Move `--save` into");
        VERIFY_CONTAINS(errorWith("# --save x\necho --log-interval 9 \"$@\"\n"), "Run 1");
        bench.write("torchrun", "");
        VERIFY_CONTAINS(bench.cli({"run", "tune.json", "--", "torchrun", "pretrain.py"}).errors,
                        "starts the ranks itself");
    }

    void theUsersDeepSpeedFileIsCopiedAndSharedWithRunCmd()
    {
        const Workbench bench;
        const std::string own =
            R"({"zero_optimization": {"stage": 3, "offload_param": {}}, "wandb": {}, "train_batch_size": 4})";
        bench.write("mine.json", own);
        bench.writeModelledJob(
            "'framework': 'deepspeed', 'metric_cfg': null, 'dp_degree': 1, 'sharding_degree': 2, 'sharding_stage': 2, "
            "'custom_search_dim': {'overlap': {'value': [true]}}, 'run_cmd': {'overlap': ['mine.json', "
            "'zero_optimization.overlap_comm']}, "
            "'env': {'METRIC': 'Trainer steps/s', 'SAY': 'MaxMemAllocated=9.5GB'}");
        QCOMPARE(runWith(bench, {"--deepspeed", "mine.json", "--output_dir", "/real"}).status, 0);
        const Json copy = parseJson(bench.trialFile(1, "mine.json"), "copy");
        QCOMPARE(copy["zero_optimization"], parseJson("{'stage': 2, 'overlap_comm': true}", "expected"));
        QVERIFY(!copy.contains("wandb") && !contains(argumentsOf(bench), "/real"));
        QCOMPARE(readTextFile(bench.folder() / "mine.json"), own);
        QCOMPARE(bench.column("peak_memory_mib").at(0), 9728);
    }

    void itsRulesReplacePaddles()
    {
        const Workbench bench;
        const std::string space = "'dp_degree': 1, 'gpus_per_node': 4, 'mp_degree': 2, 'pp_degree': 2, 'vpp_degree': "
                                  "2, 'model_cfg': {'vocab_size': 101}";
        bench.writeModelledJob(space);
        QCOMPARE(bench.cli({"plan", "tune.json"}).status, 2);
        bench.writeModelledJob(space + ", 'framework': 'megatron-lm'");
        QCOMPARE(bench.rows({"plan", "tune.json"}).size(), 1U);
        bench.writeModelledJob(space + ", 'framework': 'deepspeed'");
        VERIFY_CONTAINS(bench.cli({"plan", "tune.json"}).errors, "DeepSpeed has no pipeline");
    }

    void aPresetCanBeCopiedAndChanged()
    {
        const Workbench bench;
        std::string text = bench.cli({"frameworks", "megatron-lm"}).output;
        bench.write("mine.yaml", text.replace(text.find("--log-throughput"), 16, "--log-my-way"));
        bench.writeModelledJob(kMegatron);
        bench.write("tune.json", compactJson(patched(readTextFile(bench.folder() / "tune.json"),
                                                     "'framework': {'preset': 'mine.yaml', 'steps': 7}")));
        QCOMPARE(runWith(bench, {}).status, 0);
        VERIFY_CONTAINS(argumentsOf(bench), "--exit-interval 7 --log-interval 1 --log-my-way");

        const auto errorWith = [&](const std::string& preset) {
            bench.write("mine.yaml", preset);
            return bench.cli({"plan", "tune.json"}).errors;
        };
        VERIFY_CONTAINS(errorWith("settings:\n- when: mp_degre > 1\n"), "settings[0].when is \"mp_degre > 1\"");
        VERIFY_CONTAINS(errorWith("settings:\n- set: ['--tp {tp}']\n"), "uses {tp}, which is no variable");
        VERIFY_CONTAINS(errorWith("# nothing\n"), "holds no keys of a preset");
        VERIFY_CONTAINS(errorWith("# ended by carriage returns\rcost_profile: none\r"), "cost_profile is \"none\"");
        VERIFY_CONTAINS(errorWith("preset: mine.yaml\n"), "leads back to itself");
    }

    void anExportHasNoShortRunOrNamesTheRule()
    {
        const Workbench bench;
        bench.writeModelledJob("'dp_degree': 1, 'sharding_degree': 2, 'micro_batch_size': 2, "
                               "'env': {'LAYOUT': '{sharding_degree} {sharding_stage} {micro_batch_size}'}");
        bench.cli({"run", "tune.json"});
        QCOMPARE(bench.cli({"export", "strategy", "1", "--framework", "megatron-lm"}).output,
                 "--tensor-model-parallel-size 1 --pipeline-model-parallel-size 1 --context-parallel-size 1 "
                 "--expert-model-parallel-size 1 "
                 "--micro-batch-size 2 --global-batch-size 16 --use-distributed-optimizer\n");
        const Outcome refused = bench.cli({"export", "strategy", "1", "--framework", "torchtitan"});
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.errors, "torchtitan has no sharding stage 1");
        VERIFY_CONTAINS(bench.cli({"export", "strategy", "1"}).errors, "--framework");
        bench.writeModelledJob(
            "'framework': 'megatron', 'command': ['train.py', '--recompute-activations', '--lr', '1']");
        VERIFY_CONTAINS(bench.cli({"export", "strategy", "tune.json", "--strategy", "dp2"}).errors,
                        "out of your command: --recompute-activations\n");

        for (const std::string& framework : launchableFrameworks()) {
            const Outcome exported = bench.cli(
                {"export", "strategy", "tune.json", "--strategy", "DP2 ZeRO-3 MBS2", "--framework", framework});
            QVERIFY2(exported.status == 0 && !contains(exported.output, " 20") && !contains(exported.output, "output"),
                     (exported.output + exported.errors).c_str());
        }
    }

    void initWritesAConfigThatPlans()
    {
        const Workbench bench;
        for (const std::string& framework : launchableFrameworks()) {
            const std::string file = framework + ".yaml";
            QCOMPARE(bench
                         .cli({"init", file, "--model", "llama-3-8b", "--framework", framework, "--gpu", "H100",
                               "--nodes", "2"})
                         .status,
                     0);
            const Outcome plan = bench.cli({"plan", file, "--format", "json"});
            QVERIFY2(parseJson(plan.output, plan.errors).at(0)["fits"] == 1 && !contains(plan.errors, "unknown key"),
                     plan.errors.c_str());
        }
        VERIFY_CONTAINS(bench.cli({"init", "deepspeed.yaml", "--model", "gpt2", "--framework", "deepspeed"}).errors,
                        "exists already");
        VERIFY_CONTAINS(bench.cli({"init", "--model", "gpt9", "--framework", "deepspeed"}).errors, "llama-3-8b");
    }

    void initWritesAConfigThatRuns()
    {
        const Workbench bench;
        bench.write("model/config.json",
                    R"({"n_layer": 2, "n_embd": 16, "n_head": 2, "vocab_size": 64, "model_type": "gpt2"})");
        bench.cli(
            {"init", "tune.json", "--model", "model", "--framework", "builtin", "--gpu", "CPU", "--seq-length", "8"});
        QCOMPARE(bench.cli({"run", "tune.json"}).status, 0);
    }

    void aTrialThatRanSomethingElseCannotWin_data()
    {
        QTest::addColumn<QString>("line");
        QTest::newRow("Megatron's degrees")
            << "using world size: 2, data-parallel size: 2, tensor-model-parallel size: 1";
        QTest::newRow("its arguments") << "  tensor_model_parallel_size ...................... 1";
        QTest::newRow("torchtitan")
            << "Building device mesh with parallelism: pp=1, dp_replicate=2, dp_shard=1, cp=1, tp=1";
        QTest::newRow("Paddle")
            << "HybridParallelInfo: rank_id: 0, mp_degree: 1, sharding_degree: 1, pp_degree: 1, dp_degree: 2";
        QTest::newRow("a batch") << "Total train batch size (w. parallel, distributed & accumulation) = {mp_degree}6";
    }

    void aTrialThatRanSomethingElseCannotWin()
    {
        QFETCH(QString, line);
        const Workbench bench;
        const std::string job =
            "'mp_degree': 'auto', 'env': {'SPEED': '{mp_degree} * 100', 'SAY': '" + line.toStdString() + "'}";
        bench.writeModelledJob(job);
        QCOMPARE(bench.rows({"run", "tune.json"}).at(0)["mp_degree"], 1);
        VERIFY_CONTAINS(bench.column("cause").at(0).get<std::string>(), "it ran something else");
        bench.writeModelledJob(job + ", 'check_log': false");
        QCOMPARE(bench.rows({"run", "tune.json"}).at(0)["mp_degree"], 2);
    }

    void theLoggedParametersIncludeTheMtpLayers()
    {
        const Workbench bench;
        const auto jobSaying = [&](int parameters) {
            bench.writeModelledJob(
                concat("'model_cfg': {'preset': 'gpt2', 'hidden_size': 64, 'intermediate_size': 256, 'vocab_size': 64, "
                       "'num_attention_heads': 4, 'num_key_value_heads': 4, 'mtp_layers': 2}, "
                       "'env': {'SAY': 'Model size: ",
                       parameters, " total parameters'}"));
            return bench.cli({"run", "tune.json"});
        };
        // Each of the four layers and the two MTP layers has about 50,000.
        QCOMPARE(jobSaying(320'000).status, 0);
        VERIFY_CONTAINS(jobSaying(205'000).errors, "it ran something else");
    }

    void anotherModelStopsTheRunAndAnUnstatedSettingDoesNot()
    {
        const Workbench bench;
        bench.writeModelledJob(R"('env': {'SAY': '"num_hidden_layers": 80,'})");
        VERIFY_CONTAINS(bench.cli({"run", "tune.json"}).errors, "80, where 4 was meant");
        bench.writeModelledJob("'env': {'SAY': 'Instantaneous batch size per device = 4'}");
        QCOMPARE(bench.cli({"run", "tune.json"}).status, 0);
    }
};

SHARDTUNE_TEST(FrameworksTest)

} // namespace shardtune::test

#include "frameworks_test.moc"
