#include "engine/store/standings.h"
#include "tests/support/helpers.h"

#include <random>

namespace shardtune::test {

class StandingsTest : public QObject {
    Q_OBJECT

    using Loss = std::function<double(int step)>;

    struct Launch {
        int microBatch = 1;
        double speed = 0;
        Loss loss = healthy;
        TrialStatus status = TrialStatus::Ok;
        int steps = 16;
        double drift = 0;
        int lastStep = 20;
        int plannedSteps = 0;
    };

    static double healthy(int step) { return 10 - 0.2 * step; }
    static double stuck(int) { return 10; }

    Standings standingsAfter(const std::vector<Launch>& launches, const RunRecord& run = {})
    {
        m_trials.clear();
        for (const Launch& launch : launches) {
            TrialRecord& trial = m_trials.emplace_back();
            trial.number = static_cast<int>(m_trials.size());
            trial.strategy.microBatch = launch.microBatch;
            trial.result.verdict.status = launch.status;
            if (launch.speed > 0) {
                trial.result.metric = {launch.speed,       0.0, launch.steps, 4, launch.drift, launch.lastStep,
                                       launch.plannedSteps};
                for (int step = 1; step <= 20; ++step) {
                    trial.result.losses.push_back({step, launch.loss(step)});
                }
            }
        }
        return standingsOf(m_trials, run);
    }

    std::vector<TrialRecord> m_trials;

private slots:
    void oneFailedLaunchRulesAStrategyOut()
    {
        using enum TrialStatus;
        for (const TrialStatus status :
             {Oom, HostOom, NcclError, Nan, Timeout, Stalled, Error, Cancelled, Interrupted}) {
            const Standings standings = standingsAfter({{1, 100}, {2, 200}, {2, 0, healthy, status}});
            const bool isItsFault = status != Cancelled && status != Interrupted;
            QCOMPARE(standings.winner->strategy.microBatch, isItsFault ? 1 : 2);
            QCOMPARE(standings.ruledOut.size(), isItsFault ? 1U : 0U);
        }
        QVERIFY(standingsAfter({{1, 100, healthy, StoppedEarly}}).winner == nullptr);
    }

    void aLossFarFromTheOthersRulesAStrategyOut()
    {
        for (const Loss& wrong : std::vector<Loss>{stuck, [](int step) { return 2 * healthy(step); },
                                                   [](int step) { return step < 4 ? healthy(step) : 0.5; },
                                                   [](int step) { return step < 16 ? healthy(step) : 12; }}) {
            const Standings standings = standingsAfter({{1, 100}, {2, 150}, {4, 200, wrong}});
            QCOMPARE(standings.winner->strategy.microBatch, 2);
            VERIFY_CONTAINS(standings.ruledOut.at(0).reason, "its loss at step 20");
            QVERIFY(standings.isClearWin());
        }
    }

    void withoutAMajorityTheLowerLossWinsInDoubt()
    {
        const Standings standings = standingsAfter({{1, 100}, {2, 200, stuck}});
        QCOMPARE(standings.winner->strategy.microBatch, 1);
        VERIFY_CONTAINS(standings.doubts.at(0), "no majority");
    }

    void aMajorityDoesNotOutvoteTheBaselineOrAFallingLoss()
    {
        QCOMPARE(standingsAfter({{1, 100}, {2, 200, stuck}, {4, 300, stuck}}, {.baseline = 1}).winner->number, 1);
        for (const Loss& wrong : std::vector<Loss>{[](int step) { return 10 + step; },
                                                   [](int step) { return step < 3 ? healthy(step) : 0; }}) {
            QCOMPARE(standingsAfter({{1, 100}, {2, 200, wrong}, {4, 300, wrong}}).winner->number, 1);
        }
    }

    void aLossThatStandsStillInAShortTrialIsFarOff()
    {
        const Loss slow = [](int step) { return 10 - 0.04 * step; };
        QCOMPARE(standingsAfter({{1, 100, slow}, {2, 150, slow}, {4, 200, stuck}}).winner->number, 2);
        const Standings outnumbered = standingsAfter({{1, 100, slow}, {2, 150, stuck}, {4, 200, stuck}});
        QVERIFY(outnumbered.winner->number == 1 && !outnumbered.isClearWin());
    }

    void aJobThatExitsBeforeItsTimeDoesNotWin()
    {
        const auto after = [&](int lastStep, int planned, int rivalsPlanned) {
            return standingsAfter({{.speed = 100, .plannedSteps = rivalsPlanned},
                                   {.microBatch = 4, .speed = 200, .lastStep = lastStep, .plannedSteps = planned}});
        };
        VERIFY_CONTAINS(after(12, 900, 900).ruledOut.at(0).reason, "exited at step 12 of 900");
        VERIFY_CONTAINS(after(12, 0, 0).doubts.at(0), "exited at step 12");
        VERIFY_CONTAINS(after(40, 40, 20).doubts.at(0), "may not be the same work");
        // As under a limit on time that the script has itself.
        QVERIFY(after(40, 900, 900).isClearWin());
    }

    void lossesThatDifferHarmlesslyRuleNothingOut()
    {
        const auto times = [](double factor) { return [=](int step) { return factor * healthy(step); }; };
        QVERIFY(standingsAfter({{1, 100}, {2, 150, times(0.96)}, {4, 200, times(1.05)}}).ruledOut.empty());
        // Logged after dividing by the accumulation steps.
        QVERIFY(standingsAfter({{1, 100, times(0.125)}, {2, 150, times(0.25)}, {4, 200, times(0.5)}}).ruledOut.empty());

        // Each rank's own samples.
        std::mt19937 random(1);
        const Loss scattered = [&](int) { return std::lognormal_distribution(0.0, 0.25)(random); };
        std::size_t ruledOut = 0;
        for (int draw = 0; draw < 200; ++draw) {
            ruledOut += standingsAfter({{1, 100, scattered}, {2, 150, scattered}, {4, 200, scattered}}).ruledOut.size();
        }
        QVERIFY2(ruledOut <= 6, concat(ruledOut).c_str());
    }

    void aLeadOfSingleLaunchesMustExceedTheirNoise()
    {
        QCOMPARE(standingsAfter({{1, 100}, {2, 103}}).tied.size(), 1U);
        QVERIFY(standingsAfter({{1, 100}, {2, 110}}).isClearWin());
        // Repeats of a third strategy show that launches vary more than is assumed.
        QCOMPARE(standingsAfter({{1, 100}, {2, 110}, {4, 50}, {4, 56}}).tied.size(), 1U);
    }

    void theSearchsEstimatesDecideWhereThereAreAny()
    {
        const std::vector<Launch> launches = {{1, 110}, {2, 104}, {2, 106}, {4, 50}};
        const auto with = [&](double chance) {
            return standingsAfter(launches, {.estimates = {{2, 0.01, 0.02, 0.5}, {1, 0.1, 0.04, chance}, {4}}});
        };
        const Standings standings = with(0.2);
        QCOMPARE(standings.winner->number, 2);
        QCOMPARE(standings.winnerMetric, 105.0);
        QCOMPARE(standings.winnerFigure(), 105 * std::exp(-0.01));
        QCOMPARE(standings.estimateError, 0.02);
        QCOMPARE(*standings.gainOverRunnerUp, 105.0 / 110 * std::exp(0.09) - 1);
        QCOMPARE(standings.tied.size(), 1U);
        QVERIFY(with(0.01).isClearWin());

        const Standings byMeans = standingsAfter(launches);
        QVERIFY(byMeans.winner->number == 1 && !byMeans.winnerEstimate);
    }

    void unsettledOrFewStepsGiveNoClearWin()
    {
        const Standings unsettled = standingsAfter({{1, 100}, {.microBatch = 2, .speed = 200, .drift = 0.1}});
        VERIFY_CONTAINS(unsettled.doubts.at(0), "never settled");
        QCOMPARE(unsettled.tied.size(), 1U);
        VERIFY_CONTAINS(standingsAfter({{1, 100}, {.microBatch = 2, .speed = 200, .steps = 3}}).doubts.at(0),
                        "3 steady");
        QVERIFY(!standingsAfter({{1, 100}, {.microBatch = 2, .speed = 300, .drift = 0.07}}).isClearWin());
        QVERIFY(standingsAfter({{1, 300}, {.microBatch = 2, .speed = 100, .steps = 4}}).isClearWin());
        QVERIFY(!standingsAfter({{1, 120}, {.microBatch = 2, .speed = 100, .drift = -0.1}}).isClearWin());
        QVERIFY(standingsAfter({{1, 120}, {.microBatch = 2, .speed = 100, .drift = 0.1}}).isClearWin());
    }

    void aLimitOrAStopIsToldFromTheSearchsOwnEnd()
    {
        const auto cutShort = [&](RunState state, const char* reason) {
            return standingsAfter({{1, 100}}, {.state = state, .endReason = reason}).cutShort;
        };
        QCOMPARE(cutShort(RunState::Stopped, "stopped on request"), "stopped on request");
        QCOMPARE(cutShort(RunState::Finished, "every candidate was tried"), "");
        QCOMPARE(cutShort(RunState::Running, "paused"), "");
    }
};

SHARDTUNE_TEST(StandingsTest)

} // namespace shardtune::test

#include "standings_test.moc"
