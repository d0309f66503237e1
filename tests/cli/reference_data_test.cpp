#include "engine/core/files.h"
#include "tests/support/workbench.h"

namespace shardtune::test {

class ReferenceDataTest : public QObject {
    Q_OBJECT

private slots:
    void planListsWhatPaddleLists()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        for (const std::string name : {"g8_all_auto", "g16_performance", "g24_baseline", "g32_range_forms",
                                       "g64_prior_invalid", "g1024_all_auto"}) {
            const auto folder = *referenceData() / "oracle";
            QVERIFY2(bench.cli({"plan", folder / (name + ".json"), "--format", "csv"}).output ==
                         readTextFile(folder / (name + ".expected.csv")),
                     name.c_str());
        }
    }

    void readLogGivesTheExpectedReadings()
    {
        REQUIRE_REFERENCE_DATA();
        const Workbench bench;
        int checked = 0;
        for (const std::string& line : split(readTextFile(*referenceData() / "logs/expected.tsv"), '\n')) {
            const Strings cells = split(line, '\t');
            if (cells.size() < 6 || (cells[2] != "training" && cells[2] != "failure")) {
                continue;
            }
            const Json report = bench.rows({"read-log", *referenceData() / "logs" / cells[0], "--metric", cells[3]});
            const Json expected = parseJson('[' + join(split(cells[4], ' '), ",") + ']', cells[0]);
            QVERIFY2(report["values"] == expected && report["outcome"] == cells[5],
                     (cells[0] + compactJson(report)).c_str());
            ++checked;
        }
        QVERIFY(checked >= 28);
    }
};

SHARDTUNE_TEST(ReferenceDataTest)

} // namespace shardtune::test

#include "reference_data_test.moc"
