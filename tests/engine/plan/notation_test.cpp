#include "engine/plan/dimension.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class NotationTest : public QObject {
    Q_OBJECT

private slots:
    void theReleasedSpellingsKeepTheirMeaning()
    {
        const std::map<std::string, std::string> shown = {
            {"mp4 pp4 cp2 sharding4 stage1 mbs1", "TP4 PP4 CP2 DP4 ZeRO-1 MBS1"},
            {"dp2 sharding8 stage3 mbs2 recompute=full", "DP16 ZeRO-3 shard8 MBS2 recompute=full"},
            {"DP2 SHARDING4", "DP8 ZeRO-1 shard4 MBS1"},
            {"tp=2,dp_degree=4,sp", "TP2 DP4 SP MBS1"},
            {"tp_degree=2 dp4 zero0", "TP2 DP4 MBS1"},
            {"dp1", "DP1 MBS1"}};
        for (const auto& [typed, text] : shown) {
            QCOMPARE(describe(parseStrategy(typed)), text);
            QCOMPARE(parseStrategy(text), parseStrategy(typed));
        }
    }

    void everySettingIsPastedBackAndStored()
    {
        for (const std::string text :
             {"TP2 PP8 VPP2 EP64 ETP1 DP128 ZeRO-1 SP MBS1 schedule=dualpipev layers=3+4*14+2m "
              "recompute_modules=moe_act+mla_up_proj offload=activations+optimizer precision=fp8-block tp_overlap "
              "ep_overlap=off dispatcher=deepep cuda_graphs=on",
              "DP2 MBS1 recompute=full recompute_layers=3 offload=none cuda_graphs=none"}) {
            const Strategy strategy = parseStrategy(text);
            QCOMPARE(describe(strategy), text);
            QCOMPARE(decodeStrategy(encodeStrategy(strategy)), strategy);
        }
        QCOMPARE(parseStrategy("pp4 schedule=zbv").vpp, 2);
        QCOMPARE(parseStrategy("pp2 layers=1+2*4+1").vpp, 3);
    }

    void aContradictionIsNamed()
    {
        VERIFY_CONTAINS(errorOf([] { parseStrategy("DP6 ZeRO-1 shard4"); }), "4 shards must divide DP6");
        VERIFY_CONTAINS(errorOf([] { parseStrategy("DP4 ZeRO-1 ZeRO-3"); }), "two ZeRO stages");
        VERIFY_CONTAINS(errorOf([] { parseStrategy("DP4 ZeRO-4"); }), "'ZeRO-4' is not a setting");
        VERIFY_CONTAINS(errorOf([] { parseStrategy("offload=disk"); }), "'offload=disk' is not a setting");
    }

    void layoutsAreReadAsMegatronWritesThem()
    {
        const PipelineLayout layout{{0, 2, 2, 2, 1}, 1};
        for (const char* text : {"E|(t*2|)*3tmL", "E|tt|tt|t,t|tmL", " e|(tt|)*3t*1m*1l ", "0+2*3+1m"}) {
            QVERIFY2(parseLayout(text) == layout, text);
        }
        QCOMPARE(megatronTextOf(layout), "E|(t*2|)*3tmL");
        QCOMPARE(megatronTextOf({{5}}), "Et*5L");
        for (const auto& [text, sum] : {std::pair("Et*3|(t*2|)*29m|L", "3+2*29+0m+0"),
                                        std::pair("Et*4|t*4m*2|L", "4*2mm+0"), std::pair("Et*5m|L", "5m+0")}) {
            const PipelineLayout apart = parseLayout(text).value();
            QVERIFY2(apart.mtpStandsApart && !apart.hasEmptyChunk() && parseLayout(sum) == apart, text);
            QCOMPARE(megatronTextOf(apart), text);
            QCOMPARE(shortTextOf(apart), sum);
        }
        for (const char* text : {"", "tt|tL", "Et|tt", "Em|tL", "E(t(t))L", "Et*L", "Et*99999999999L",
                                 "E(t*99999)*99999L", "3+", "2*", "Etm|m|L", "Etm||L", "m+0", "2m+1", "9*99999"}) {
            QVERIFY2(!parseLayout(text), text);
        }
    }
};

SHARDTUNE_TEST(NotationTest)

} // namespace shardtune::test

#include "notation_test.moc"
