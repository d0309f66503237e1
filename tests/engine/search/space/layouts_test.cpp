#include "engine/cost/cost_model.h"
#include "engine/plan/dimension.h"
#include "engine/search/space/missing.h"
#include "engine/search/space/space.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class LayoutsTest : public QObject {
    Q_OBJECT

    /// A pipeline of four nodes, without a preset.
    static Config pipelineConfig(const std::string& patch)
    {
        return llamaConfig("'framework': null, 'parallelizer': {'preset': 'megatron-lm'}, 'nodes': 4, 'dp_degree': 1, "
                           "'sharding_degree': 1, 'mp_degree': 8, 'pp_degree': 4, 'micro_batch_size': 1, "
                           "'use_recompute': false, 'use_sequence_parallel': true, " +
                           patch);
    }

    static Strings layoutsOf(const std::string& patch)
    {
        Strings layouts;
        for (const Strategy& candidate : buildSpace(pipelineConfig(patch)).candidates) {
            layouts.push_back(candidate.layout ? shortTextOf(layoutOf(*candidate.layout)) : "even");
        }
        return layouts;
    }

private slots:
    void mtpLayersLeaveTheHeadWhereThatHelps()
    {
        const auto derived = [](const std::string& model) {
            return layoutsOf("'pipeline_layout': 'auto', 'model_cfg': {'seq_length': 16384, 'mtp_layers': 1, " + model +
                             '}');
        };
        QVERIFY(derived("'num_layers': 8").at(0).ends_with("m+0"));
        QCOMPARE(derived("'num_layers': 31, 'vocab_size': 1024"), Strings{"8*3+7m"});
        QVERIFY(derived("'num_layers': 8, 'tie_word_embeddings': true").at(0).ends_with('m'));
        // A chunk of their own makes room for one more.
        QCOMPARE(
            layoutsOf("'pipeline_layout': 'auto', 'vpp_degree': 2, 'model_cfg': {'mtp_layers': 1, 'num_layers': 5}"),
            Strings{"0+1*5+0m+0"});
    }

    void aLayoutIsBalancedInHostTimeWhereTheHostIsTheLimit()
    {
        const Config config = pipelineConfig(
            "'pipeline_layout': 'auto', 'model_cfg': {'num_layers': 16, 'vocab_size': 262144, 'seq_length': 1024}");
        Strategy candidate = buildSpace(config).candidates.at(0);
        CostModel cost(costInputsOf(config));
        const double derived = cost.estimate(candidate).stepSeconds;
        candidate.layout.reset();
        QVERIFY(derived < 1.01 * cost.estimate(candidate).stepSeconds);
    }

    void aLargeHeadTakesLayersOffTheLastStage()
    {
        const std::string model = "'model_cfg': {'num_layers': 16, 'vocab_size': 262144, 'seq_length': 16384}";
        QCOMPARE(layoutsOf(model), Strings{"even"});
        const Config config = pipelineConfig("'pipeline_layout': 'auto', " + model);
        Strategy candidate = buildSpace(config).candidates.at(0);
        QVERIFY(layoutOf(candidate.layout.value()).layers.back() < 4);
        CostModel cost(costInputsOf(config));
        const double derived = cost.estimate(candidate).stepSeconds;
        candidate.layout.reset();
        QVERIFY(derived < 0.9 * cost.estimate(candidate).stepSeconds);
    }

    void layersLeaveAStageThatWouldRunOutOfMemory()
    {
        const std::string job =
            "'pipeline_layout': 'auto', 'model_cfg': {'preset': 'llama-3-70b', 'seq_length': 16384}";
        const Config roomy = pipelineConfig(job + ", 'gpu': {'preset': 'H100', 'memory_gib': 500}");
        CostModel model(costInputsOf(roomy));
        const double fastest = model.estimate(buildSpace(roomy).candidates.at(0)).memory.total();
        const double usable = 0.95 * fastest;
        const double gib = 500 * usable / model.usableBytes().value();
        const Config tight = pipelineConfig(concat(job, ", 'gpu': {'preset': 'H100', 'memory_gib': ", gib, '}'));
        QVERIFY(model.estimate(buildSpace(tight).candidates.at(0)).memory.total() <= usable);
    }

    void layersThatDoNotDivideNeedALayout()
    {
        QCOMPARE(layoutsOf("'model_cfg': {'num_layers': 61}"), Strings{});
        QCOMPARE(layoutsOf("'model_cfg': {'num_layers': 61}, 'pipeline_layout': 'auto', 'vpp_degree': [1, 3]").size(),
                 2U);
        QCOMPARE(layoutsOf("'pipeline_layout': ['9*3+5', '16*2', 'Et*5|(t*4|)*6t*3L', '8*3+7']"),
                 (Strings{"9*3+5", "5+4*6+3"}));
    }

    void aDerivedLayoutCanBeAskedAbout()
    {
        const Config config = pipelineConfig("'model_cfg': {'num_layers': 61}, 'pipeline_layout': 'auto'");
        VERIFY_CONTAINS(whyMissing(config, describe(buildSpace(config).candidates.at(0))).at(0),
                        "1 candidate does match");
    }

    void aScheduleBringsItsOwnVirtualStages()
    {
        Strings shown;
        for (const Strategy& candidate :
             buildSpace(pipelineConfig("'pipeline_schedule': ['1f1b', 'zbv']")).candidates) {
            shown.push_back(describe(candidate));
        }
        QCOMPARE(shown, (Strings{"TP8 PP4 MBS1 schedule=1f1b", "TP8 PP4 VPP2 MBS1 schedule=zbv"}));
    }

    void precisionIsSearchedOnlyWhenListed()
    {
        const auto candidates = [](const std::string& range) {
            return buildSpace(pipelineConfig("'precision': " + range)).candidates;
        };
        QVERIFY(candidates("'auto'").size() == 1 && !candidates("'auto'").front().precision);
        // An H100 has no FP4.
        QCOMPARE(candidates("['bf16', 'fp8-block', 'nvfp4']").size(), 2U);
    }
};

SHARDTUNE_TEST(LayoutsTest)

} // namespace shardtune::test

#include "layouts_test.moc"
