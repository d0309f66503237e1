#include "engine/base/files.h"
#include "tests/support/workbench.h"

namespace shardtune::test {

class ReferenceDataTest : public QObject {
    Q_OBJECT

    /// The cells of each row of expected.tsv that is of one of these kinds.
    static std::vector<Strings> expectedReadings(const Strings& kinds, const std::string& folder = "logs")
    {
        std::vector<Strings> rows;
        for (const std::string& line : split(readTextFile(*referenceData() / folder / "expected.tsv"), '\n')) {
            if (const Strings cells = split(line, '\t'); cells.size() >= 6 && std::ranges::count(kinds, cells[2]) > 0) {
                rows.push_back(cells);
            }
        }
        return rows;
    }

    static Json valuesOf(const Strings& cells)
    {
        return parseJson('[' + join(split(cells[4], ' '), ",") + ']', cells[0]);
    }

private slots:
    void planListsWhatPaddleLists()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        for (const std::string name : {"g8_all_auto", "g16_performance", "g24_baseline", "g32_range_forms",
                                       "g64_prior_invalid", "g1024_all_auto", "g32_gbs", "g16_dp_estimation"}) {
            const auto folder = *referenceData() / "oracle";
            QVERIFY2(bench.cli({"plan", folder / (name + ".json"), "--format", "csv"}).output ==
                         readTextFile(folder / (name + ".expected.csv")),
                     name.c_str());
        }
    }

    void everyPublishedConfigPlans()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        struct Published {
            std::string name;
            const char* nodes;
            const char* gpusPerNode;
            int candidates;
            std::string mistake;
        };
        for (const auto& [name, nodes, gpusPerNode, candidates, mistake] :
             std::vector<Published>{{"llama7b_pretrain", "1", "8", 192, ""},
                                    {"llama7b_pretrain_buffer", "1", "8", 192, ""},
                                    {"llama7b_lora", "1", "8", 40, ""},
                                    {"llama13b_pretrain_gbs32_autoconfig", "1", "8", 520, "run_cmd.vpp_degree:"},
                                    {"llama2_70b_pretrain_autoconfig", "4", "8", 255, ""},
                                    {"paddle_unit_test_gpt", "1", "2", 148, "the slowest strategy will win"}}) {
            const Outcome plan = bench.cli({"plan", *referenceData() / "paddle-configs" / (name + ".json"), "--nodes",
                                            nodes, "--gpus-per-node", gpusPerNode, "--format", "csv"});
            QVERIFY2(std::ranges::count(plan.output, '\n') == candidates + 1, name.c_str());
            VERIFY_CONTAINS(plan.errors, mistake);
            QVERIFY2(!mistake.empty() || !contains(plan.errors, "unknown key"), plan.errors.c_str());
        }
    }

    // On the runs that the constants were fitted to, so this guards against regressions and validates nothing.
    void predictionsAndSearchHoldOnThePublishedRuns()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        const auto figureAfter = [](const std::string& text, const std::string& words) {
            return std::stod(text.substr(text.find(words) + words.size()));
        };
        for (const std::string name : {"aleph_alpha", "llm_foundry", "megatron_recompute", "simumax_b200",
                                       "vtrain_multi_node", "vtrain_single_node"}) {
            const std::string summary =
                bench.cli({"predict", *referenceData() / "measurements" / (name + ".csv")}).errors;
            QVERIFY2(figureAfter(summary, "step-time error ") <= 9, summary.c_str());
        }
        const std::string summary = bench.cli({"predict", *referenceData() / "measurements/nanotron.csv"}).errors;
        QVERIFY2(figureAfter(summary, "memory error ") <= 8 && figureAfter(summary, "right for ") >= 95,
                 summary.c_str());
        const std::string search =
            bench.cli({"replay", *referenceData() / "measurements/vtrain_single_node.csv"}).errors;
        QVERIFY2(figureAfter(search, "of the best after ") <= 1.9, search.c_str());
    }

    void readLogGivesTheExpectedReadings()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        for (const std::string folder : {"logs", "logs/reported"}) {
            const std::vector<Strings> logs = expectedReadings({"training", "failure"}, folder);
            QVERIFY(logs.size() >= 12);
            for (const Strings& cells : logs) {
                const Json report =
                    bench.rows({"read-log", *referenceData() / folder / cells[0], "--metric", cells[3]});
                QVERIFY2(report["values"] == valuesOf(cells) && report["outcome"] == cells[5],
                         (cells[0] + compactJson(report)).c_str());
            }
        }
    }

    void importGivesTheExpectedBandwidthsAndModelsFitThem()
    {
        REQUIRE_REFERENCE_DATA();
        const std::vector<Strings> logs = expectedReadings({"nccl-tests"});
        QVERIFY(logs.size() >= 8);
        for (const Strings& cells : logs) {
            const Workbench bench;
            Json bandwidths = Json::array();
            for (const Json& row : bench.rows({"comm", "import", *referenceData() / "logs" / cells[0]})) {
                bandwidths.push_back(row["busbw_gb_s"]);
                // Each file is named after its collectives.
                VERIFY_CONTAINS(cells[0], row["collective"].get<std::string>() + '-');
            }
            QCOMPARE(bandwidths, valuesOf(cells));
            for (const Json& fit : bench.rows({"comm", "fits", "1"})) {
                QVERIFY2(fit["sizes"] < 3 || fit["leave_one_out_error"].get<double>() <= 0.05,
                         compactJson(fit).c_str());
            }
        }
    }

    void importGivesTheBandwidthsOfReportedLogs()
    {
        REQUIRE_REFERENCE_DATA();
        const std::vector<Strings> logs = expectedReadings({"nccl-tests"}, "logs/reported");
        QVERIFY(logs.size() >= 3);
        for (const Strings& cells : logs) {
            Json bandwidths = Json::array();
            for (const Json& row :
                 Workbench().rows({"comm", "import", *referenceData() / "logs/reported" / cells[0]})) {
                bandwidths.push_back(row["busbw_gb_s"]);
            }
            QCOMPARE(bandwidths, valuesOf(cells));
        }
    }
};

SHARDTUNE_TEST(ReferenceDataTest)

} // namespace shardtune::test

#include "reference_data_test.moc"
