#include "engine/config/gpu_presets.h"
#include "engine/config/rules.h"
#include "engine/cost/cost_model.h"
#include "engine/cost/mesh_links.h"
#include "engine/plan/strategy_text.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

#include <cmath>

namespace shardtune::test {

class FabricTest : public QObject {
    Q_OBJECT

    static Config racks(int nodes, const std::string& more = "'name': 'racks'")
    {
        return llamaConfig(
            concat("'gpu': 'GB200', 'gpus_per_node': 4, 'inter_node_gbit_s': 1600, 'nodes': ", nodes, ", ", more));
    }

    /// The context group sends just what the program does.
    static double gbPerSecond(const CostInputs& inputs, Spread group, Collective collective)
    {
        constexpr double kBytes = 1e12;
        return kBytes * busFactor(collective, group.ranks) / 1e9 /
               Link(inputs, Group::Context, group).seconds(collective, kBytes);
    }

    static bool isMeasured(int benchmarkNodes, Spread group)
    {
        const LinkFit fit{"all_reduce",   "",
                          "fp32",         4 * benchmarkNodes,
                          benchmarkNodes, LinkModel({{1e3, 10}, {1e6, 20}, {1e9, 1e4}})};
        const CostInputs inputs = costInputsOf(racks(64), {.benchmarks = {{1, "", {fit}}}});
        LinkLedger ledger;
        Link(inputs, Group::Context, group, &ledger).seconds(Collective::AllReduce, 1e8);
        return ledger.use.benchmarks != 0;
    }

private slots:
    void aChipWithoutMeasurementsBorrowsConstantsAndSaysSo()
    {
        for (const auto& [name, relative] :
             std::map<std::string, std::string>{{"H20", "H100"}, {"RTX-4090", "A100"}, {"MI355X", "MI300X"}}) {
            QCOMPARE(constantsOf(originsOf(findGpuPreset(name)->family, "megatron-lm")).gemmExtraK,
                     constantsOf(originsOf(relative, "megatron-lm")).gemmExtraK);
            VERIFY_CONTAINS(guessworkOf(costInputsOf(llamaConfig(concat("'gpu': '", name, "'")))),
                            "no measurements of this GPU");
        }
    }

    void lowPrecisionPeaksAndTheHostLinkAreFiguresOfAConfig()
    {
        QCOMPARE(costInputsOf(llamaConfig()).machine.fp8Flops, 1979e12);
        const Machine own = costInputsOf(llamaConfig("'gpu': {'preset': 'A100', 'fp8_tflops': 600, 'fp4_tflops': 900, "
                                                     "'host_link_gb_s': 10}"))
                                .machine;
        QCOMPARE((std::vector{own.fp8Flops, own.fp4Flops, own.hostLinkRate}), (std::vector{600e12, 900e12, 10e9}));
    }

    void aJobTakesEqualPartsOfItsDomains()
    {
        for (const auto& [nodes, ranks] :
             std::map<int, int>{{2, 8}, {18, 72}, {19, 72}, {20, 40}, {64, 64}, {72, 72}}) {
            QCOMPARE(racks(nodes).cluster.ranksPerDomain(), ranks);
        }
        QCOMPARE(racks(64, "'nvlink_domain': 36").cluster.ranksPerDomain(), 32);
        QCOMPARE(llamaConfig("'gpu': 'GB200', 'gpus_per_node': 2, 'nodes': 36").cluster.ranksPerDomain(), 36);
        QCOMPARE(llamaConfig().cluster.ranksPerDomain(), 8);
        VERIFY_CONTAINS(errorOf([] { racks(64, "'nvlink_domain': 70"); }), "a multiple of gpus_per_node");
    }

    void aDetectedGpuBringsItsDomain()
    {
        QCOMPARE(costInputsOf(llamaConfig("'gpu': null, 'gpus_per_node': 4"), {.gpuName = "NVIDIA GB300"})
                     .machine.gpusPerDomain,
                 8);
    }

    void groupsAndStagesLieOnNodesAndDomains()
    {
        const CostInputs inputs = costInputsOf(racks(32));
        const MeshLinks links = meshLinksOf(inputs, {.sharding = 32, .pp = 4, .ep = 32});
        const Spread experts = linkOf(links.groups, Group::Expert).spread();
        QCOMPARE((std::vector{experts.ranks, experts.nodes(), experts.domains()}), (std::vector{32, 8, 1}));
        QCOMPARE(links.isFarFromNext, (std::vector<char>{0, 1, 0, 1}));
        QVERIFY(links.nearTransfer.crossesNodes() && !links.nearTransfer.crossesNetwork());
        // Some groups of 64 lie in two racks of 72.
        QCOMPARE(Mesh(Degrees{.sharding = 576, .ep = 64}, RankOrder::Megatron).spreadOf(Group::Expert, 4, 72).domains(),
                 2);
    }

    void eachTierHasItsOwnRate()
    {
        CostInputs inputs = costInputsOf(racks(32));
        inputs.constants.linkSmallGroup = 0;
        const double nvlink = 900 * inputs.constants.linkEfficiency;
        const double adapter = 50 * inputs.constants.networkEfficiency;
        const auto isNear = [](double rate, double expected) { return std::abs(rate / expected - 1) < 0.02; };
        QVERIFY(isNear(gbPerSecond(inputs, {64, 4, 64}, Collective::AllToAll), nvlink));
        QVERIFY(isNear(gbPerSecond(inputs, {2, 1, 1}, Collective::AllReduce), adapter));
        QVERIFY(isNear(gbPerSecond(inputs, {4, 1, 2}, Collective::AllReduce), 2 * adapter));
        QVERIFY(isNear(gbPerSecond(inputs, {128, 4, 64}, Collective::AllReduce), nvlink));
        // Half of each rank's bytes leave its rack.
        QVERIFY(isNear(gbPerSecond(inputs, {128, 4, 64}, Collective::AllToAll), 2 * adapter));
    }

    void aBenchmarkPricesOnlyItsOwnNodesAndTier()
    {
        QVERIFY(isMeasured(1, {4, 4, 4}) && !isMeasured(1, {8, 4, 8}));
        QVERIFY(isMeasured(16, {32, 4, 32}) && !isMeasured(16, {4, 4, 4}) && !isMeasured(16, {128, 4, 64}));
        QVERIFY(isMeasured(32, {128, 4, 64}) && !isMeasured(32, {32, 4, 32}));
    }

    void tensorParallelismMayFillADomain()
    {
        const Strategy strategy = parseStrategy("mp8 sharding2 mbs1");
        QVERIFY(!firstBrokenRule(racks(4, "'enable_mp_prune': true"), strategy));
        QCOMPARE(firstBrokenRule(racks(4, "'enable_mp_prune': true, 'nvlink_domain': 4"), strategy).value().name,
                 "mp_within_node");
    }
};

SHARDTUNE_TEST(FabricTest)

} // namespace shardtune::test

#include "fabric_test.moc"
