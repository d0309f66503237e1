#include "engine/search/ranking.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class RankingTest : public QObject {
    Q_OBJECT

    /// The nth list is the launches of the strategy with micro batch n, each very steady and with n GiB.
    static Ranking rank(const std::vector<std::vector<double>>& metrics,
                        std::optional<double> allowedMib = std::nullopt)
    {
        std::vector<LaunchResult> launches;
        for (int strategy = 1; strategy <= std::ssize(metrics); ++strategy) {
            for (const double metric : metrics[strategy - 1]) {
                launches.push_back(
                    {static_cast<int>(launches.size()) + 1, {.microBatch = strategy}, metric, 1e-4, 1024.0 * strategy});
            }
        }
        return rankLaunches(launches, {}, allowedMib);
    }

private slots:
    void oneLuckyLaunchDoesNotWin()
    {
        const Ranking ranking = rank({{110, 95, 95}, {101, 102, 103}});
        QCOMPARE(ranking.contenders[0].metric, 102.0);
        QCOMPARE(ranking.contenders[0].typicalTrial, 5);
    }

    void theVariationBetweenLaunchesDecidesATie()
    {
        const Ranking noisy = rank({{100, 103, 97}, {102, 99, 105}});
        QVERIFY(noisy.isWithinNoise(noisy.contenders[1]));
        QVERIFY(std::abs(*noisy.launchSpread - 0.03) < 0.001);
        const Ranking steady = rank({{100, 100.2, 99.8}, {102, 101.8, 102.2}});
        QVERIFY(!steady.isWithinNoise(steady.contenders[1]));
    }

    void headroomComesBeforeSpeed()
    {
        QCOMPARE(rank({{1}, {2}, {3}}, 2048).contenders[0].strategy.microBatch, 2);
        const Ranking cramped = rank({{1}, {2}, {3}}, 512);
        QCOMPARE(cramped.contenders[0].strategy.microBatch, 1);
        QVERIFY(!cramped.contenders[0].leavesHeadroom);
    }
};

SHARDTUNE_TEST(RankingTest)

} // namespace shardtune::test

#include "ranking_test.moc"
