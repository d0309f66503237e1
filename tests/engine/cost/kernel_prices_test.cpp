#include "engine/config/transport.h"
#include "engine/cost/cost_model.h"
#include "engine/plan/strategy_text.h"
#include "engine/report/origin_tables.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

/// What the job's kernels, its host and the network's transport do to a prediction and to its error.
class KernelPricesTest : public QObject {
    Q_OBJECT

    static Estimate estimate(const std::string& strategy, const std::string& patch = "")
    {
        return CostModel(costInputsOf(llamaConfig(patch))).estimate(parseStrategy(strategy));
    }

    static std::string stating(const std::string& key, const std::string& value)
    {
        return concat("'model_cfg': {'", key, "': '", value, "'}");
    }

    static double errorFrom(ErrorSource source, const std::string& strategy, const std::string& patch = "")
    {
        return std::sqrt(estimate(strategy, patch).timeVariance[source]);
    }

private slots:
    void unfusedKernelsTakeMoreTimeAndMemory()
    {
        Estimate before = estimate("DP16 ZeRO-1", stating("kernel_stack", "transformer_engine"));
        for (const char* stack : {"fused", "eager"}) {
            const Estimate after = estimate("DP16 ZeRO-1", stating("kernel_stack", stack));
            QVERIFY2(after.time[TimePart::Compute] > before.time[TimePart::Compute], stack);
            QVERIFY2(after.memory[MemoryPart::Activations] > 1.1 * before.memory[MemoryPart::Activations], stack);
            before = after;
        }
    }

    void flashAttention2IsSlowOnlyOnLaterGpus()
    {
        const auto slowdownOn = [](const std::string& gpu, const char* kernel) {
            const std::string patch = "'gpu': '" + gpu + "', ";
            return estimate("DP16 ZeRO-1", patch + stating("attention_kernel", kernel)).stepSeconds /
                   estimate("DP16 ZeRO-1", patch + stating("attention_kernel", "cudnn")).stepSeconds;
        };
        QVERIFY(slowdownOn("A100", "flash2") < 1.01);
        QVERIFY(slowdownOn("H100", "flash2") > 1.03 && slowdownOn("B200", "flash2") > slowdownOn("H100", "flash2"));
        QCOMPARE(slowdownOn("H100", "sdpa"), slowdownOn("H100", "flash2"));
        QCOMPARE(slowdownOn("B200", "sdpa"), 1.0);
    }

    void theLogitsAreCountedForEachLossKernel()
    {
        constexpr double kLogitBytes = 4096.0 * 128256;
        const auto copiesUnder = [](const char* kernel) {
            const Estimate ofKernel = estimate("TP2 DP8 ZeRO-1 MBS1 recompute=full", stating("loss_kernel", kernel));
            return std::round(ofKernel.memory[MemoryPart::Logits] / kLogitBytes);
        };
        QCOMPARE(copiesUnder("vocab_parallel"), 2);
        QCOMPARE(copiesUnder("fp32"), 7);
        QCOMPARE(copiesUnder("gathered"), 15);
        QVERIFY(copiesUnder("chunked") <= 1);
    }

    void torchtitansSelectiveRecomputeHasOnePrice()
    {
        const Estimate named = estimate("DP16 ZeRO-3 MBS2 recompute_modules=per_op", "'framework': 'torchtitan'");
        const Estimate core = estimate("DP16 ZeRO-3 MBS2 recompute=core_attn", "'framework': 'torchtitan'");
        QCOMPARE(core.memory.total(), named.memory.total());
        QCOMPARE(core.stepSeconds, named.stepSeconds);
    }

    void fsdpKeepsAPipelineStageWhole()
    {
        const auto gradients = [](const char* strategy) {
            return estimate(strategy, "'framework': 'torchtitan'").memory[MemoryPart::Gradients];
        };
        QVERIFY(gradients("PP2 DP8 ZeRO-3 MBS1") > 7 * gradients("DP16 ZeRO-3 MBS1"));
    }

    void cudaGraphsFreeAJobThatTheHostLimits()
    {
        const Estimate plain = estimate("TP8 DP2 ZeRO-1 SP MBS1");
        const Estimate captured = estimate("TP8 DP2 ZeRO-1 SP MBS1 cuda_graphs=full");
        QVERIFY(plain.time[TimePart::Launch] > 0.3 * plain.stepSeconds && captured.time[TimePart::Launch] == 0);
        QVERIFY(plain.timeVariance[ErrorSource::Host] > 0.01 && captured.timeVariance[ErrorSource::Host] == 0);
    }

    void theTransportFollowsFromTheConfigOrFromNcclsVariables()
    {
        const std::map<std::string, Transport> cases = {
            {"", Transport::InfiniBand},
            {"'env': {'NCCL_IB_DISABLE': '1'}", Transport::Tcp},
            {"'env': {'NCCL_IB_DISABLE': '1', 'FI_PROVIDER': 'efa'}", Transport::Efa},
            {"'env': {'NCCL_IB_GID_INDEX': '3'}", Transport::Roce},
            {"'env': {'NCCL_NET_GDR_LEVEL': 'LOC'}", Transport::HostRdma},
            {"'command': ['env', 'NCCL_NET=Socket', 'train.py']", Transport::Tcp},
            {"'env': {'NCCL_NET': 'Socket'}, 'network_transport': 'roce'", Transport::Roce}};
        for (const auto& [patch, transport] : cases) {
            QVERIFY2(transportOf(llamaConfig(patch)) == transport, patch.c_str());
        }
        QVERIFY(estimate("DP16 ZeRO-3", "'network_transport': 'tcp'").time[TimePart::Data] >
                20 * estimate("DP16 ZeRO-3").time[TimePart::Data]);
        VERIFY_CONTAINS(errorOf([] { llamaConfig("'network_transport': 'ethernet'"); }), "infiniband, roce, efa");
    }

    void theErrorFollowsFromWhatIsUnknown()
    {
        using enum ErrorSource;
        const std::string plain = "DP16 ZeRO-1";
        QVERIFY(errorFrom(Chip, plain) < errorFrom(Chip, plain, "'gpu': 'H20'"));
        QVERIFY(errorFrom(Chip, plain, "'gpu': 'H20'") < errorFrom(Chip, plain, "'gpu': 'V100'"));
        QVERIFY(errorFrom(Framework, plain) < errorFrom(Framework, plain, "'framework': null"));
        QVERIFY(errorFrom(Framework, plain, stating("attention_kernel", "cudnn")) < errorFrom(Framework, plain));
        QCOMPARE(errorFrom(Features, plain), 0);
        QVERIFY(errorFrom(Features, plain + " precision=fp8-tensor") <
                errorFrom(Features, plain + " offload=optimizer"));
        QVERIFY(errorFrom(Network, "TP16") > 5 * errorFrom(Network, plain));
        QCOMPARE(errorFrom(Network, "DP8 ZeRO-3", "'nodes': 1"), 0);
    }

    void aProbeNarrowsTheErrorOfAnUnknownGpu()
    {
        const auto errorWith = [](const Calibration& calibration) {
            CostModel model(costInputsOf(llamaConfig("'gpu': null"), calibration));
            return model.estimate(parseStrategy("DP16 ZeRO-1")).timeVariance[ErrorSource::Chip];
        };
        QVERIFY(errorWith({.gpuName = "Acme Z9", .probe = Probe{100, 50, 1000, 40}}) <
                errorWith({.gpuName = "Acme Z9"}) / 10);
    }

    void factorsOfRelativesMultiplyAndStatedValuesStay()
    {
        const Fit fit =
            parseFit(R"({"shared": {"launch_us": 2}, "gpus": {"B200": {"launch_us": 0.5}, "H100": {"launch_us": 3}},
            "frameworks": {"megatron-lm": {"launch_us": 1.5}, "megatron-bridge": {"launch_us": 2}}})",
                     "fit.json");
        const auto launchOf = [&](const char* gpu, const char* framework) {
            return constantsOf(originsOf(gpu, framework, fit)).launchUs / constantNamed("launch_us").usual;
        };
        QCOMPARE(launchOf("GB300", "megatron-bridge"), 3.0);
        QCOMPARE(launchOf("GB300", "torchtitan"), 1.0);
        QCOMPARE(launchOf("H100", "builtin"), launchOf("A100", "builtin"));
        for (const char* text : {"[]", R"({"shared": {"launch": 2}, "gpus": {}, "frameworks": {}})",
                                 R"({"shared": {"launch_us": -1}, "gpus": {}, "frameworks": {}})"}) {
            VERIFY_CONTAINS(errorOf([&] { parseFit(text, "fit.json"); }), "fit.json is no file of shardtune-fit: ");
        }
    }

    void eachFigureSaysWhereItComesFrom()
    {
        const CostModel model(
            costInputsOf(llamaConfig("'gpu': {'preset': 'H100', 'tflops': 800}, 'inter_node_gbit_s': null, " +
                                     stating("loss_kernel", "chunked"))));
        const auto sourceOf = [](const Section& section, const std::string& name, std::size_t column) {
            const auto row =
                std::ranges::find(section.table.rows, Value(name), [](const auto& cells) { return cells[0]; });
            return row == section.table.rows.end() ? "" : std::get<std::string>(row->at(column));
        };
        const Section given = givenFigureSection(model.inputs());
        QCOMPARE(sourceOf(given, "gpu.tflops", 2), "the config");
        QCOMPARE(sourceOf(given, "gpu.memory_gb_s", 2), "the data sheet of H100-80GB-SXM");
        QCOMPARE(sourceOf(given, "inter_node_gbit_s", 2), "assumed");
        QCOMPARE(sourceOf(given, "model_cfg.loss_kernel", 2), "the config");
        const Section constants = constantSection(model, parseStrategy("DP16 ZeRO-1"));
        QCOMPARE(std::get<std::string>(constants.table.rows.at(0)[0]), "sustained_rate");
        VERIFY_CONTAINS(sourceOf(constants, "gemm_efficiency", 3), "fitted to kernel timings");
        QCOMPARE(sourceOf(constants, "memory_efficiency", 3), "assumed");
        QCOMPARE(sourceOf(constants, "expert_factor", 3), "");
    }
};

SHARDTUNE_TEST(KernelPricesTest)

} // namespace shardtune::test

#include "kernel_prices_test.moc"
