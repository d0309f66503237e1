#include "tests/support/helpers.h"
#include "ui/common/chart_scale.h"

namespace shardtune::test {

class ChartScaleTest : public QObject {
    Q_OBJECT

private slots:
    void ticksAreRound()
    {
        const ui::AxisScale large = ui::roundScale(0, 3412, 5);
        QCOMPARE(large.step, 1000.0);
        QCOMPARE(large.high, 4000.0);
        QCOMPARE(ui::roundScale(0, 0.23, 5).decimals, 2);
        QCOMPARE(ui::roundScale(0, 2, 8, 1).step, 1.0);
    }

    void thinningKeepsThePeaks()
    {
        QList<QPointF> points;
        for (int x = 0; x < 100'000; ++x) {
            points.append(QPointF(x, x == 54'321 ? 99 : 1));
        }
        const std::vector<qsizetype> kept = ui::thinned(points, 100, 0, 100'000);
        QVERIFY(kept.size() <= 202);
        QCOMPARE(std::ranges::count(kept, 54'321), 1);
        QVERIFY(std::ranges::is_sorted(kept));
        QCOMPARE(ui::thinned(points, 100, 10, 12), (std::vector<qsizetype>{9, 10, 11, 12, 13}));
    }
};

SHARDTUNE_TEST(ChartScaleTest)

} // namespace shardtune::test

#include "chart_scale_test.moc"
