#include "engine/config/document.h"
#include "engine/core/files.h"
#include "tests/ui/dashboard_driver.h"

#include <QComboBox>
#include <QPlainTextEdit>
#include <QSpinBox>

namespace shardtune::test {

class ConfigureTest : public QObject {
    Q_OBJECT

private slots:
    void theCandidateCountFollowsTheForm()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(bench.writeFakeJob({"100"}));
        QCOMPARE(dashboard.figure("Candidates"), "1");
        dashboard.type("micro_batch_size", "1-4");
        QCOMPARE(dashboard.figure("Candidates"), "4");
        dashboard.type("use_recompute", "on, off");
        QCOMPARE(dashboard.figure("Candidates"), "16");
        QCOMPARE(dashboard.rowCount("Candidate list"), 16);
    }

    void thePredictionsFollowTheForm()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(sourceFolder() / "resources/examples/llama-70b/tune.json");
        const auto pointsOf = [&](const QString& name) {
            const std::vector<ui::Curve>& curves = dashboard.find<ui::Chart>("Outlook").plot().curves;
            const auto curve = std::ranges::find(curves, name, &ui::Curve::name);
            return curve == curves.end() ? QList<QPointF>() : curve->points;
        };
        QVERIFY(pointsOf("Fits").size() > 20);
        QVERIFY(pointsOf("Best").at(0).x() < 1.1 * pointsOf("Usable").at(0).x());
        const double best = pointsOf("Best").at(0).y();

        dashboard.type("use_recompute", "on");
        dashboard.type("recompute_granularity", "full");
        QVERIFY(pointsOf("Best").at(0).y() < 0.9 * best);

        dashboard.type("nodes", "1");
        QVERIFY(pointsOf("Fits").isEmpty());
        VERIFY_CONTAINS(dashboard.find<ui::Notice>("Config notice").text().toStdString(),
                        "The smallest change that should help is using");
    }

    void newWritesAConfigAndOverwritesNone()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.click("New config");
        dashboard.find<QComboBox>("New GPU").setCurrentText("H100");
        QTest::keyClick(&dashboard.find<QSpinBox>("New Nodes"), Qt::Key_Up);

        dashboard.find<QLineEdit>("New Save as").setText(QString::fromStdString(bench.write("taken.json", "mine")));
        dashboard.click("Create");
        QVERIFY(dashboard.find<ui::Notice>("New config notice").text().contains("exists already"));
        QCOMPARE(readTextFile(bench.folder() / "taken.json"), "mine");

        bench.write("pretrain_gpt.py", "");
        dashboard.find<QLineEdit>("New Save as").setText(QString::fromStdString(bench.folder() / "new.yaml"));
        dashboard.click("Create");
        dashboard.settle();
        QCOMPARE(loadDocument(bench.folder() / "new.yaml")["nodes"], 2);
        QVERIFY(dashboard.rowCount("Candidate list") > 100);
        QVERIFY(dashboard.find<QWidget>("Start").isEnabled());
    }

    void customDimensionsAreColumns()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(
            bench.writeFakeJob({"100"}, "'custom_search_dim': {'algo': {'value': ['Ring', 'Tree'], 'env': true}}"));
        QCOMPARE(dashboard.rowCount("Candidate list"), 2);
        QCOMPARE(dashboard.cell("Candidate list", 1, 0), "dp2 mbs1 algo=Tree");
        // With no GPU to predict for, there are no predictions, and each setting has a column.
        dashboard.open(bench.writeFakeJob(
            {"100"}, "'gpu': null, 'nodes': 2, 'custom_search_dim': {'algo': {'value': ['Ring', 'Tree']}}"));
        QCOMPARE(dashboard.cell("Candidate list", 1, 9), "Tree");
    }

    void aMistakeIsMarkedAndBlocksStart()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(bench.writeFakeJob({"100"}));
        dashboard.type("mp_degree", "two");
        QVERIFY(dashboard.find<QWidget>("mp_degree").property("invalid").toBool());
        QVERIFY(dashboard.find<ui::Notice>("Config notice").text().startsWith("mp_degree is"));
        QVERIFY(!dashboard.find<QWidget>("Start").isEnabled());
        dashboard.type("mp_degree", "");
        QVERIFY(dashboard.find<QWidget>("Start").isEnabled());
    }

    void aRunThatIsRefusedSaysWhy()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(bench.writeFakeJob({"100"}, "'nodes': 2"));
        dashboard.click("Start");
        dashboard.settle();
        VERIFY_CONTAINS(dashboard.find<ui::Notice>("File notice").text().toStdString(), "local launcher");
        QCOMPARE(dashboard.window.page(), ui::Page::Configure);
    }

    void formAndTextStayInStep()
    {
        const Workbench bench;
        Dashboard dashboard(bench);
        dashboard.open(bench.writeFakeJob({"100"}));
        dashboard.type("task_limit", "7");
        auto& text = dashboard.find<QPlainTextEdit>("Config text");
        text.setPlainText(text.toPlainText().replace("\"task_limit\": 7", "\"task_limit\": 9"));
        QCOMPARE(dashboard.find<QLineEdit>("task_limit").text(), "9");
        text.setPlainText("{");
        dashboard.settle();
        QVERIFY(!dashboard.find<QWidget>("Start").isEnabled());
    }

    void savingChangesOnlyWhatWasEdited()
    {
        const Workbench bench;
        const std::string original = "# mine\nzeta: 1\nmp_degree: 2\ngpu: T4\nalpha: {b: 1}\n";
        Dashboard dashboard(bench);
        dashboard.open(bench.write("a.yaml", original));
        dashboard.type("mp_degree", "1, 4");
        dashboard.type("gpu.memory_gib", "12");
        dashboard.click("Save");
        QCOMPARE(compactJson(loadDocument(bench.folder() / "a.yaml")),
                 R"({"zeta":1,"mp_degree":[1,4],"gpu":{"preset":"T4","memory_gib":12},"alpha":{"b":1}})");
        QCOMPARE(readTextFile(bench.folder() / "a.yaml.orig"), original);
    }

    void screenshotsNeedNoDisplay()
    {
        const Workbench bench;
        for (const std::string_view page : ui::kPageNames.names) {
            const QString picture = QString::fromStdString(bench.folder() / concat(page, ".png"));
            QCOMPARE(QProcess::execute("env", {"-u", "QT_QPA_PLATFORM", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY",
                                               QString::fromStdString(programFolder() / "shardtune"), "--db",
                                               QString::fromStdString(bench.database()), "--page", page.data(),
                                               "--screenshot", picture}),
                     0);
            QCOMPARE(QImage(picture).size(), QSize(1280, 720));
        }
    }
};

SHARDTUNE_TEST(ConfigureTest)

} // namespace shardtune::test

#include "configure_test.moc"
