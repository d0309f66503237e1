#include "engine/core/units.h"
#include "tests/ui/dashboard_driver.h"

#include <QPlainTextEdit>
#include <QTextBlock>

namespace shardtune::test {

class LiveRunTest : public QObject {
    Q_OBJECT

private slots:
    void startWatchReopenAndCompare()
    {
        const Workbench bench;
        {
            Dashboard first(bench);
            first.open(bench.writeFakeJob({"gated", "100"}));
            first.click("Start");
            QTRY_COMPARE_WITH_TIMEOUT(first.window.page(), ui::Page::Monitor, kPatienceMs);

            bench.write("gate", "step\nstep\n");
            QTRY_COMPARE_WITH_TIMEOUT(first.drawnPoints("Throughput", "Trial 1"), 2, kPatienceMs);
            const int samples = first.drawnPoints("Memory", "Rank 1");
            bench.write("gate", "step\nstep\nstep\nstep\n");
            QTRY_COMPARE_WITH_TIMEOUT(first.drawnPoints("Throughput", "Trial 1"), 4, kPatienceMs);
            QTRY_VERIFY_WITH_TIMEOUT(first.drawnPoints("Memory", "Rank 1") > samples, kPatienceMs);
            QCOMPARE(first.find<QPlainTextEdit>("Log").toPlainText().count("samples_per_second"), 4);
            QVERIFY(first.window.close());
        }
        {
            const Dashboard second(bench);
            QCOMPARE(second.window.page(), ui::Page::Monitor);
            QCOMPARE(second.drawnPoints("Throughput", "Trial 1"), 4);
            bench.write("gate", "end\n");
            QTRY_VERIFY_WITH_TIMEOUT(!second.find<QWidget>("Stop").isEnabled(), kPatienceMs);
            QCOMPARE(second.figure("Best"), "500.0 samples/s");
            QCOMPARE(second.cell("Trial list", 1, 1), "OK");
        }
        const Dashboard third(bench);
        third.click("Compare");
        QCOMPARE(third.rowCount("Run list"), 1);
        QCOMPARE(third.cell("Run list", 0, 2), "Finished");
        QCOMPARE(third.drawnPoints("Best so far", "Run 1"), 2);
    }

    void skipAndStopReachARunFromTheTerminal()
    {
        const Workbench bench;
        const Dashboard dashboard(bench);
        dashboard.click("Monitor");
        const auto runner = bench.startCli({"run", bench.writeFakeJob({"sleep", "sleep", "100"})});
        QTRY_COMPARE_WITH_TIMEOUT(dashboard.rowCount("Trial list"), 1, kPatienceMs);
        dashboard.click("Skip");
        QTRY_COMPARE_WITH_TIMEOUT(dashboard.rowCount("Trial list"), 2, kPatienceMs);
        dashboard.click("Stop");
        QTRY_COMPARE_WITH_TIMEOUT(runner->state(), QProcess::NotRunning, kPatienceMs);
        QCOMPARE(bench.statuses(), (Strings{"cancelled", "cancelled"}));
        QVERIFY(bench.survivors().empty());
    }

    void aGuidedRunShowsItsPredictionsAndReasons()
    {
        const Workbench bench;
        bench.cli(
            {"run", bench.writeFakeJob({"100", "100"}, "'search_algo': {'name': 'guided', 'finalist_launches': 2}")});
        const Json trials = bench.rows({"trials", "1"});
        const Dashboard dashboard(bench);
        dashboard.click("Monitor");
        QCOMPARE(dashboard.cell("Trial list", 1, 4).toStdString(), formatFigure(trials[1]["predicted_metric"]));
        QVERIFY(dashboard.cell("Trial list", 0, 9).startsWith("predicted fastest"));
        QCOMPARE(dashboard.cell("Trial list", 1, 1), "Tied");
        QCOMPARE(dashboard.drawnPoints("Throughput", "Predicted"), 2);
    }

    void aFailedTrialOpensAtItsFailure()
    {
        const Workbench bench;
        bench.cli({"run", bench.writeFakeJob({"100", "oom"})});
        const Dashboard dashboard(bench);
        dashboard.click("Monitor");
        QCOMPARE(dashboard.cell("Trial list", 1, 1), "Out of memory");
        dashboard.clickRow("Trial list", 1);
        const auto marks = dashboard.find<QPlainTextEdit>("Log").extraSelections();
        QCOMPARE(marks.size(), 1);
        QVERIFY(marks[0].cursor.block().text().startsWith("torch.OutOfMemoryError"));
    }

    void runsAreOverlaidOnlyIfTheyMeasureAlike()
    {
        const Workbench bench;
        bench.cli({"run", bench.writeFakeJob({"100"}, "'metric_cfg': {'unit': 'ms/step'}")});
        bench.cli({"run", bench.writeFakeJob({"100", "200"})});
        bench.cli({"run", bench.writeFakeJob({"300"})});
        const Dashboard dashboard(bench);
        dashboard.click("Compare");
        QCOMPARE(dashboard.drawnPoints("Best so far", "Run 2"), 2);
        QCOMPARE(dashboard.drawnPoints("Winners", "Run 3"), 6);
        dashboard.clickRow("Run list", 2, Qt::ControlModifier);
        QCOMPARE(dashboard.drawnPoints("Best so far", "Run 1"), 0);
        QVERIFY(dashboard.find<ui::Notice>("Compare notice").text().startsWith("Run 1 is not drawn"));
    }
};

SHARDTUNE_TEST(LiveRunTest)

} // namespace shardtune::test

#include "live_run_test.moc"
