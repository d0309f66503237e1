#include "engine/base/units.h"
#include "engine/config/gpu_presets.h"
#include "engine/cost/cost_model.h"
#include "engine/cost/parallel_estimates.h"
#include "engine/plan/dimension.h"
#include "engine/search/space/space.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

#include <map>

namespace shardtune::test {

class CostModelTest : public QObject {
    Q_OBJECT

    static Estimate estimate(const std::string& strategy, const std::string& patch = "",
                             const Calibration& calibration = {})
    {
        return CostModel(costInputsOf(llamaConfig(patch), calibration)).estimate(parseStrategy(strategy));
    }

private slots:
    void threadsChangeNoEstimate()
    {
        const CostInputs inputs = costInputsOf(llamaConfig());
        std::vector<Strategy> strategies(20'000, parseStrategy("dp2 mp2 pp4"));
        for (int index = 0; Strategy & strategy : strategies) {
            strategy.microBatch = 1 + index++ % 3;
        }
        QVERIFY(std::ranges::equal(estimateInParallel(CostModel(inputs), strategies),
                                   CostModel(inputs).estimate(strategies), {}, &Estimate::stepSeconds,
                                   &Estimate::stepSeconds));
    }

    void whatWasPricedBeforeChangesNoEstimate()
    {
        std::mt19937 random(5);
        for (const char* job : {"'cp_degree': [1, 2], 'ep_degree': [1, 2], 'model_cfg': {'preset': 'mixtral-8x7b'}",
                                "'gradient_sync': 'auto', 'model_cfg': {'preset': 'gpt3-1.3b', 'vocab_size': 51200}"}) {
            const Config config = llamaConfig(
                "'framework': {'settings': [], 'preset': 'megatron-lm'}, 'vpp_degree': [1, 2], 'sequence_parallel': "
                "'auto', 'recompute_granularity': 'auto', 'micro_batch_size': [1, 2], " +
                std::string(job));
            const CostInputs inputs = costInputsOf(config);
            std::vector<Strategy> strategies = buildSpace(config).candidates;
            QVERIFY(strategies.size() > 1000);
            std::ranges::shuffle(strategies, random);
            CostModel used(inputs);
            for (const Strategy& strategy : strategies) {
                const Estimate alone = CostModel(inputs, &used).estimate(strategy);
                const Estimate after = used.estimate(strategy);
                QCOMPARE(after.time.figures, alone.time.figures);
                QCOMPARE(after.memory.figures, alone.memory.figures);
            }
        }
    }

    void sharedLayerSummariesChangeNoEstimate()
    {
        std::mt19937 random(7);
        for (int draw = 0; draw < 200; ++draw) {
            const DrawnCase drawn = drawCase(random, draw % 2 == 0 ? "builtin" : "megatron-lm");
            // The related model has priced the same layers, dealt out and synchronised in another way.
            CostInputs other = drawn.inputs;
            other.job.model.order.resize(2 * other.job.model.order.size());
            other.job.globalBatch *= 2;
            Strategy relative = drawn.strategy;
            relative.stage = relative.stage % 3 + 1;
            relative.gradientSync = static_cast<GradientSync>(draw % kGradientSyncNames.names.size());
            CostModel related(other);
            related.estimate(relative);

            const Estimate shared = CostModel(drawn.inputs, &related).estimate(drawn.strategy);
            const Estimate alone = CostModel(drawn.inputs).estimate(drawn.strategy);
            QCOMPARE(shared.time.figures, alone.time.figures);
            QCOMPARE(shared.memory.figures, alone.memory.figures);
        }
    }

    void thePartsAddUpOnEveryStage()
    {
        CostModel model(costInputsOf(llamaConfig()));
        const Strategy strategy = parseStrategy("dp2 mp2 pp4 recompute=full");
        const Estimate whole = model.estimate(strategy);
        const std::vector<StageEstimate> stages = model.estimateStages(strategy);
        QCOMPARE(stages.size(), 4U);
        for (const StageEstimate& stage : stages) {
            QCOMPARE(stage.time.total(), whole.stepSeconds);
            QCOMPARE(stage.layers, 8);
            QVERIFY(stage.time[TimePart::Recompute] > 0 && stage.time[TimePart::Tensor] > 0 &&
                    stage.time[TimePart::Bubble] > 0);
        }
        QCOMPARE(stages[0].memory.total(), whole.firstRankBytes);
        QVERIFY(stages[1].memory[MemoryPart::Activations] > stages[2].memory[MemoryPart::Activations]);
        QCOMPARE(stages[1].memory[MemoryPart::Logits], 0.0);
    }

    void sizesAreThoseOfTheTextbook()
    {
        // Llama 3 8B has 8,030,261,248 weights, of which a token's GEMMs use all but the embedding and the norms.
        const MemoryParts memory = estimate("sharding16 stage1").memory;
        QCOMPARE(memory[MemoryPart::Weights], 2 * 8'030'261'248.0);
        const CostModel model(costInputsOf(llamaConfig()));
        const double perToken = 6 * (8'030'261'248.0 - 128256 * 4096 - 65 * 4096) + 12.0 * 32 * 4096 * 4096;
        QCOMPARE(*model.mfu(2), perToken * 128 * 4096 / (2 * 16 * 989e12));
        QCOMPARE(model.tokensPerSecond(2), 128 * 4096 / 2.0);
    }

    void eachSettingMovesWhatItShould()
    {
        using enum MemoryPart;
        const Estimate base = estimate("TP2 DP8 ZeRO-1 MBS2");
        QVERIFY(estimate("TP2 DP8 ZeRO-1 MBS2 sp").memory[Activations] < base.memory[Activations]);
        QVERIFY(estimate("TP2 DP8 ZeRO-3 MBS2").memory[Weights] < base.memory[Weights] / 7);
        QVERIFY(estimate("TP2 DP8 ZeRO-1 MBS2", "'model_cfg': {'flash_attention': false}").memory[Activations] >
                3 * base.memory[Activations]);
        QVERIFY(estimate("mp2 sharding4 cp2 stage1 mbs2").memory[Activations] < 0.6 * base.memory[Activations]);
        QVERIFY(estimate("TP16 MBS8").time[TimePart::Tensor] > 1.5 * estimate("TP8 DP2 MBS8").time[TimePart::Tensor]);
        QVERIFY(estimate("dp4 pp4 vpp4").time[TimePart::Bubble] < estimate("dp4 pp4").time[TimePart::Bubble] / 2);
        QVERIFY(estimate("TP8 DP2 MBS1").time[TimePart::Launch] > 10 * estimate("TP8 DP2 MBS8").time[TimePart::Launch]);
        const std::string mixtral = "'model_cfg': {'preset': 'mixtral-8x7b'}";
        QVERIFY(estimate("dp16 ep8", mixtral).memory[Weights] < estimate("dp16", mixtral).memory[Weights] / 6);
        QVERIFY(estimate("dp16 ep8", mixtral).time[TimePart::Expert] > 0);
    }

    void theChanceToFitFallsWithMemory()
    {
        QVERIFY(estimate("mp8 sharding2 stage1").fitChance > 0.999);
        QVERIFY(!estimate("dp16").fits());
        const double needed =
            estimate("dp16").memory.total() / kBytesPerGib / costInputsOf(llamaConfig()).constants.usableMemory;
        QVERIFY(std::abs(estimate("dp16", concat("'gpu': {'preset': 'H100', 'memory_gib': ", needed, '}')).fitChance -
                         0.5) < 1e-6);
    }

    void whatWasNotValidatedIsMarkedAndLessSure()
    {
        QCOMPARE(CostModel(costInputsOf(llamaConfig())).caveatsOf(parseStrategy("dp16")), Strings{});
        const std::map<std::string, std::string> caveats = {
            {"'model_cfg': {'optimizer': 'muon'}", "Muon"},
            {"'gpu': 'L40S'", "no measurements of this GPU"},
            {"'framework': 'deepspeed'", "no measurements of this framework"},
            {"'model_cfg': {'seq_length': null}", "sizes of the model assumed"},
        };
        for (const auto& [patch, caveat] : caveats) {
            QCOMPARE(CostModel(costInputsOf(llamaConfig(patch))).caveatsOf(parseStrategy("dp16")), Strings{caveat});
            QVERIFY2(estimate("dp16", patch).timeError > 1.1 * estimate("dp16").timeError, patch.c_str());
        }
        QCOMPARE(CostModel(costInputsOf(llamaConfig())).caveatsOf(parseStrategy("DP16 ZeRO-1 offload=optimizer")),
                 Strings{"offload of the optimizer or the weights"});
    }

    void aProbeStandsInForAPreset()
    {
        const Config config = llamaConfig("'gpu': null");
        const Calibration unknown{.gpuName = "Acme Z9", .memoryMib = 65536};
        QVERIFY(needsProbe(*gpuOf(config, unknown)));
        VERIFY_CONTAINS(guessworkOf(costInputsOf(config, unknown)), "GPU not calibrated");
        Calibration probed = unknown;
        probed.probe = Probe{100, 50, 1000, 40};
        const CostInputs inputs = costInputsOf(config, probed);
        QCOMPARE(inputs.machine.peakFlops * inputs.constants.gemmEfficiency, 100e12);
        QCOMPARE(inputs.assumptions, Strings{});
        QVERIFY(!CostModel(inputs).mfu(1));
        QCOMPARE(gpuOf(config, {.gpuName = "NVIDIA A100-SXM4-40GB"})->name, "A100-40GB");
        QCOMPARE(gpuOf(config, {.gpuName = "NVIDIA A10"})->name, "A10");
    }

    void everyPresetGivesPlausibleConstants()
    {
        for (const std::string& gpu : gpuPresets().names()) {
            const Gpu preset = *findGpuPreset(gpu);
            QCOMPARE(needsProbe(preset), preset.isCpu);
            for (const std::string& framework : frameworkPresets().names()) {
                const Constants constants = constantsOf(originsOf(preset.family, framework));
                for (const Constant& constant : allConstants()) {
                    const double value = constants.*constant.member;
                    const bool isExempt = framework == "builtin" || preset.isCpu;
                    QVERIFY2(isExempt || (value >= constant.least && value <= constant.most),
                             concat(gpu, ' ', framework, ' ', constant.name).c_str());
                }
            }
        }
    }
};

SHARDTUNE_TEST(CostModelTest)

} // namespace shardtune::test

#include "cost_model_test.moc"
