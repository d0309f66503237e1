#include "engine/cost/cost_model.h"
#include "engine/cost/simulation.h"
#include "engine/graph/decoder.h"
#include "engine/graph/parallelizer.h"
#include "engine/graph/summary.h"
#include "engine/plan/mesh.h"
#include "engine/plan/strategy_terms.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

/// MTP layers in the head's model chunk, and in the one before it.
class MtpTest : public QObject {
    Q_OBJECT

    static CostInputs inputsWith(const std::string& model)
    {
        return costInputsOf(
            llamaConfig("'model_cfg': {'num_layers': 6, 'global_batch_size': 32, 'mtp_layers': 2" + model + '}'));
    }

    static Strategy strategyWith(const std::string& layout, const std::string& more = "")
    {
        return parseStrategy(concat("TP2 PP4 DP2 ZeRO-1 SP layers=", layout, ' ', more));
    }

    static Program programOf(Job job, const Strategy& strategy, int stage)
    {
        job.strategy = strategy;
        return parallelize(job, Mesh(strategy, job.options.rankOrder).rankAt({.stage = stage}));
    }

    static std::int64_t bytesOfTransfer(const Program& program, Phase phase)
    {
        const auto op = std::ranges::find(program.ops, phase, [](const Op& each) { return each.site.phase; });
        return op != program.ops.end() ? program[op->operands().front()].bytes() : 0;
    }

private slots:
    void theyHaveAChunkOfTheirOwnAndTheHeadHasAllLosses()
    {
        const Job job = inputsWith("").job;
        const Program apart = programOf(job, strategyWith("3*2+0mm+0"), 2);
        const Program last = programOf(job, strategyWith("3*2+0mm+0"), 3);
        QCOMPARE(summariseLayers(apart).size(), 1U);
        QCOMPARE(layerName(job.model, summariseLayers(apart).begin()->first), "mtp");
        QCOMPARE(std::ranges::count(apart.ops, OpKind::Embed, &Op::kind), 2);
        QCOMPARE(std::ranges::count(last.ops, OpKind::Embed, &Op::kind), 0);
        QCOMPARE(std::ranges::count(last.ops, OpKind::CrossEntropy, &Op::kind), 3);

        const std::int64_t state = bytesOfTransfer(apart, Phase::ReceiveActivation);
        QCOMPARE(bytesOfTransfer(apart, Phase::SendGradient), state);
        for (const Phase phase : {Phase::SendActivation, Phase::ReceiveGradient}) {
            QCOMPARE(bytesOfTransfer(apart, phase), 3 * state);
        }
        for (const Phase phase : {Phase::ReceiveActivation, Phase::SendGradient}) {
            QCOMPARE(bytesOfTransfer(last, phase), 3 * state);
        }
    }

    void eachStageIsPricedAsItsProgramRuns()
    {
        for (const char* model : {"", ", 'tie_word_embeddings': true"}) {
            const CostInputs inputs = inputsWith(model);
            for (const Strategy& strategy :
                 {strategyWith("2*3+0mm"), strategyWith("3*2+0mm+0"), strategyWith("3+2+1mm+0", "recompute=full"),
                  strategyWith("1*6+0mm+0"), strategyWith("1*6+0mm+0", "schedule=zbv")}) {
                CostModel cost(inputs);
                const std::vector<StageEstimate> stages = cost.estimateStages(strategy);
                int layers = 0;
                for (int stage = 0; stage < strategy.pp; ++stage) {
                    const auto weights = summariseMemory(programOf(inputs.job, strategy, stage)).weightBytes;
                    QVERIFY(std::abs(stages[stage].memory[MemoryPart::Weights] / static_cast<double>(weights) - 1) <
                            1e-3);
                    layers += stages[stage].layers;
                }
                QCOMPARE(layers, 6);
                const double ratio = cost.estimate(strategy).stepSeconds / simulateStep(inputs, strategy).stepSeconds;
                QVERIFY2(std::abs(ratio - 1) < 0.05,
                         concat(layoutOf(*strategy.layout).layers.size(), model, ' ', ratio).c_str());
            }
        }
    }

    void blockRecomputeSparesThem()
    {
        CostModel cost(inputsWith(""));
        const auto repeated = [&](const std::string& more) {
            return cost.estimateStages(strategyWith("3*2+0mm+0", more)).at(2).time[TimePart::Recompute];
        };
        QVERIFY(repeated("recompute=full") > 0);
        QCOMPARE(repeated("recompute=full recompute_layers=1"), 0);
    }
};

SHARDTUNE_TEST(MtpTest)

} // namespace shardtune::test

#include "mtp_test.moc"
