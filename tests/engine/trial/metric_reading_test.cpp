#include "engine/core/line_splitter.h"
#include "engine/trial/log/metric_reading.h"
#include "engine/trial/log/metric_summary.h"
#include "engine/trial/log/trial_logs.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class MetricReadingTest : public QObject {
    Q_OBJECT

private slots:
    void readsALine_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("values");
        const auto row = [](const char* line, const char* name, const char* values) {
            QTest::newRow(line) << name << values;
        };
        row("ips: 12.5", "ips", "12.5");
        row("ips: 1.2e+03,", "ips", "1200");
        row("ips: 1,234.5", "ips", "1234.5");
        row("ips=3,4,5", "ips", "3");
        row("ips=3,loss=4", "ips", "3");
        row("ips: 3,25 | loss: 4,5", "ips", "3.25");
        row("step 7: 0,125 s/it", "s/it", "0.125");
        row("{\"ips\": .5}", "ips", "0.5");
        row("ips -2", "ips", "-2");
        row("ips: 8.79K |", "ips", "8790");
        row("mem: 12MB", "mem", "12");
        row("step 5 ips: 9", "ips", "9");
        row("step 5 ips: nan", "ips", "");
        row("avg_ips: 7 ips_total: 8 tips 9", "ips", "");
        row("ips_total: 8, ips: 2", "ips", "2");
        row("speed: 1.5e-2 step/s, x", "step/s", "0.015");
        row("[00:02<1:26:02,  2.44s/it]", "s/it", "2.44");
        row("12ms/it", "s/it", "");
        row("gpu2 tokens/s", "tokens/s", "");
        row("tokens/s/gpu: 5 tokens/s: 40", "tokens/s", "40");
        row("| time (ms): 87.0 |", "time (ms)", "87");
        row("Step Time : 4.65s", "Step Time", "4.65");
        row("loss: tensor(2.5)", "loss", "2.5");
        row("lm loss: 2 | aux loss: 3", "loss", "2");
        row("[Rank 1] ips: 4[Rank 2] ips: 5", "ips", "4 5");
    }

    void readsALine()
    {
        QFETCH(QString, name);
        QTEST(QString::fromStdString(join(readMetricValues(QTest::currentDataTag(), name.toStdString()), " ")),
              "values");
    }

    void linesDoNotDependOnHowTheBytesArrive()
    {
        const std::string log = "a\r\n\x1b[1;32mb\x1b[0m\rc\n\nlast";
        for (std::size_t piece = 1; piece <= log.size(); ++piece) {
            Strings lines;
            const auto collect = [&](std::string_view line, std::int64_t offset) {
                lines.push_back(concat(line, '@', offset));
            };
            LineSplitter splitter;
            for (std::size_t at = 0; at < log.size(); at += piece) {
                splitter.feed(log.substr(at, piece), collect);
            }
            splitter.finish(collect);
            QCOMPARE(join(lines, " "), "a@0 b@3 c@16 last@19");
        }
    }

    void anEndlessLineComesInPieces()
    {
        std::vector<std::size_t> sizes;
        LineSplitter().feed(std::string(2 * LineSplitter::kMaxLineBytes + 5, 'x') + '\n',
                            [&](std::string_view line, std::int64_t) { sizes.push_back(line.size()); });
        QCOMPARE(sizes, (std::vector<std::size_t>{LineSplitter::kMaxLineBytes, LineSplitter::kMaxLineBytes, 5}));
    }

    void summaryDropsWarmUpAndResistsASlowStep()
    {
        const MetricSummary five = *summariseReadings(std::vector<double>{10, 60, 100, 20, 102});
        QCOMPARE(five.value, 100.0);
        QCOMPARE(five.warmUp, 2);
        QCOMPARE(five.count, 3);
        QVERIFY(*five.spread < 5);
        QCOMPARE(summariseReadings(std::vector<double>{900, 100, 101, 99, 100})->count, 4);
    }

    void summaryCopesWithVeryFewReadings()
    {
        QVERIFY(!summariseReadings({}));
        QCOMPARE(summariseReadings(std::vector<double>{7})->value, 7.0);
        QCOMPARE(summariseReadings(std::vector<double>{1, 7})->value, 7.0);
        QVERIFY(!summariseReadings(std::vector<double>{1, 7})->spread);
    }

    void repeatsFromOtherRanksCountOnce()
    {
        TrialLogs logs("ips", 3, false);
        logs.feed(2, "ips: 5\nips: 5\n");
        logs.feed(1, "ips: 5\nips: 5\nips: 6\n");
        logs.feed(2, "ips: 6\n");
        QCOMPARE(logs.takeNewReadings(), (std::vector<double>{5, 5, 6}));
        QCOMPARE(logs.readings(), (std::vector<double>{5, 5, 6}));
    }

    void repeatsInOneMixedLogCountOnce()
    {
        for (const char* log :
             {"[rank0]: ips: 5\n[rank1]: ips: 5\n[rank1]: ips: 6\n[rank0]: ips: 6\n",
              "step 1 ips: 5\nstep 1 ips: 5.1\nstep 2 ips: 6\nstep 2 ips: 6\n",
              "0: step: 1 ips: 5\n0: step: 1 ips: 5\n1: step: 1 ips: 5\n0: step: 2 ips: 6\n",
              "10:00:01 ips: 5\n10:01:02 ips: 6\n", "2026-01-01T10:00:01 ips: 5\n2026-01-01T11:00:01 ips: 6\n",
              "step1: ips: 5\nstep2: ips: 6\n", "1: ips: 5\n2: ips: 6\n"}) {
            TrialLogs logs("ips", 1, true);
            logs.feed(0, log);
            QCOMPARE(join(logs.readings(), " ") + " in " + log, std::string("5 6 in ") + log);
        }
    }

    void aProgressBarMayTurnItsUnitOver()
    {
        TrialLogs logs("s/it", 1, false);
        logs.feed(0, "\r1/9 [2.00s/it]\r2/9 [4.00it/s]\r");
        QCOMPARE(logs.readings(), (std::vector<double>{2, 0.25}));
    }
};

SHARDTUNE_TEST(MetricReadingTest)

} // namespace shardtune::test

#include "metric_reading_test.moc"
