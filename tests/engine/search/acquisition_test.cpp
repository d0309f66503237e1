#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "engine/search/knowledge_gradient.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"
#include "tests/support/simulated_search.h"

#include <array>

namespace shardtune::test {

class AcquisitionTest : public QObject {
    Q_OBJECT

    static const SimulatedJob& job()
    {
        static const SimulatedJob made(llamaConfig());
        return made;
    }

    /// One strategy after another, each as fast as predicted times its factor.
    static void learnInTurn(Acquisition& acquisition, const std::vector<double>& factors)
    {
        const std::vector<std::size_t> order = acquisition.rank();
        for (std::size_t place = 0; place < factors.size(); ++place) {
            acquisition.learn(order[place], {.seconds = factors[place] * job().estimates[order[place]].stepSeconds});
        }
    }

    static Acquisition acquisition() { return {job().candidates, job().estimates, job().settings}; }

    /// Candidates that are predicted alike, and have only the error of their own.
    static Acquisition amongEquals(const Strings& strategies, const AcquisitionSettings& settings = {})
    {
        std::vector<Strategy> candidates;
        std::ranges::transform(strategies, std::back_inserter(candidates),
                               [](const std::string& text) { return parseStrategy(text); });
        Estimate estimate{.stepSeconds = 1};
        estimate.time[TimePart::Compute] = 1;
        estimate.memory[MemoryPart::Weights] = 1;
        estimate.memoryError = 0.1;
        estimate.timeVariance[ErrorSource::Cluster] = estimate.timeVariance[ErrorSource::Strategy] = 0.08 * 0.08;
        return {candidates, std::vector(candidates.size(), estimate), settings};
    }

private slots:
    void theKnowledgeGradientIsTheExpectedRiseOfTheHighest()
    {
        std::vector<MovingEstimate> lines = {{0, 0.2}, {-0.3, 1}, {-0.1, -0.5}, {-5, 0.4}, {-0.4, 1}, {-0.05, 0.2}};
        double expected = 0;
        for (int step = -8000; step <= 8000; ++step) {
            const auto heightOf = [z = step / 1000.0](const MovingEstimate& each) {
                return each.value + each.slope * z;
            };
            expected += heightOf(std::ranges::max(lines, {}, heightOf)) * normalDensity(step / 1000.0) / 1000;
        }
        QVERIFY(std::abs(expectedRise(lines) - expected) < 1e-6);
    }

    void aProcessThatWasRevisedEqualsOneThatWasBuiltSo()
    {
        GaussianProcess revised;
        revised.add(1, {}, 2);
        revised.add(0, std::array{1.0}, 3);
        const double gain = revised.pullOn(std::array<std::size_t, 2>{0, 1}).gainOfAdding(0.5);
        const double before = revised.logEvidence();
        revised.addVariance(std::array<std::size_t, 2>{0, 1}, 0.5);
        QCOMPARE(revised.logEvidence(), before + gain);
        revised.setValue(1, 2);

        // The matrix is ((2.5, 1.5), (1.5, 3.5)), whose determinant is 6.5.
        QCOMPARE(revised.weights()[0], 0.5 / 6.5);
        QCOMPARE(revised.weights()[1], 3.5 / 6.5);
        QCOMPARE(revised.logEvidence(), -(7.5 / 6.5 + std::log(6.5)) / 2);
    }

    void surprisesWidenItsUncertaintyAndAgreementNarrowsIt()
    {
        const auto doubtAfter = [](const std::vector<double>& factors) {
            Acquisition made = acquisition();
            const std::vector<std::size_t> order = made.rank();
            learnInTurn(made, factors);
            return made.speed().roughDeviationBetween(order.at(40), order.front());
        };
        QVERIFY(doubtAfter({10}) > 2 * doubtAfter({1}));
        QVERIFY(doubtAfter({1, 1.4, 0.7, 1.2, 0.8}) > 1.5 * doubtAfter({1}));
        QVERIFY(doubtAfter({1, 1, 1, 1, 1}) < 0.8 * doubtAfter({1}));
        // A wrong unit is a surprise only at first.
        QVERIFY(doubtAfter(std::vector(8, 10.0)) < doubtAfter({10}) / 2);
    }

    void afterAResultTenTimesSlowerItTriesAnotherKind()
    {
        Acquisition made = acquisition();
        const Strategy first = job().candidates[made.rank().front()];
        learnInTurn(made, {10});
        const Strategy next = job().candidates[made.propose().value().candidate];
        const auto differences = std::ranges::count_if(
            dimensions(), [&](const Dimension& dimension) { return dimension.get(first) != dimension.get(next); });
        QVERIFY2(differences >= 3, describe(next).c_str());
    }

    void itFindsTheBestWhereTheModelIsFarOffAboutOneKind()
    {
        const Strategy first = job().candidates[acquisition().rank().front()];
        const std::map<std::string, std::function<double(const Strategy&)>> worlds = {
            {"sharding is slow", [](const Strategy& s) { return s.sharding > 1 ? 10 : 1; }},
            {"the favourite's TP is slow", [&](const Strategy& s) { return s.mp == first.mp ? 2 : 1; }},
            {"only pipelines are fast", [](const Strategy& s) { return s.pp == 1 ? 3 : 1; }},
            {"only the favourite is slow", [&](const Strategy& s) { return s == first ? 10 : 1; }},
            {"everything is slow", [](const Strategy&) { return 10; }},
        };
        for (const auto& [name, factorOf] : worlds) {
            const SimulatedOutcome outcome = simulateSearch(job(), {.errorOfStrategy = 0.01, .factorOf = factorOf}, 1);
            QVERIFY2(outcome.loss < 0.03 && outcome.launches.size() <= 25,
                     concat(name, ": ", outcome.loss, " after ", outcome.launches.size()).c_str());
        }
    }

    void runningOutBySurpriseCastsDoubtOnSmallerStrategiesToo()
    {
        const auto needing = [](double gib) {
            Estimate estimate;
            estimate.memory[MemoryPart::Activations] = gib * kBytesPerGib;
            return estimate;
        };
        MemorySurrogate memory(0.08, 80 * kBytesPerGib);
        QVERIFY(memory.fitChance(needing(50)) > 0.98);
        memory.learnOutcome(needing(50), false);
        QVERIFY(memory.fitChance(needing(45)) < 0.5 && memory.fitChance(needing(20)) > 0.9);
    }

    void theScreeningKeepsTheBestLaunchOfALargeSpace()
    {
        const SimulatedJob large(llamaConfig(
            "'nodes': 16, 'vpp_degree': [1, 2], 'model_cfg': {'preset': 'llama-3-70b', 'global_batch_size': 512}"));
        Acquisition made(large.candidates, large.estimates, large.settings);
        for (const double factor : {1.0, 1.3, 0.85, 1.6, 1.1, 0.9, 1.25, 1.0}) {
            const std::size_t next = made.propose().value().candidate;
            made.learn(next, {.seconds = factor * large.estimates[next].stepSeconds});
        }
        const Prospect best = made.shortlist(large.candidates.size()).front();
        QVERIFY(made.propose().value().expectedGain >= 0.9 * best.expectedGain.value());
    }

    void siblingsAreOneQuestion()
    {
        const Strings strategies = {"sharding8 stage1", "sharding8 stage2", "sharding8 stage1 mbs2"};
        Acquisition running = amongEquals(strategies);
        running.start(0);
        QCOMPARE(running.propose().value().candidate, 2U);

        Acquisition answered = amongEquals(strategies);
        answered.learn(0, {.seconds = 1});
        QVERIFY(answered.prospectOf(1).expectedGain < 0.8 * answered.prospectOf(2).expectedGain.value());
    }

    void itRepeatsOnlyWhereLaunchesVary()
    {
        const auto after = [](double scatter) {
            Acquisition made = amongEquals({"mbs1", "mbs2"});
            for (const double luck : {1 + scatter, 1 - scatter}) {
                made.learn(0, {.seconds = luck});
                made.learn(1, {.seconds = 1.02 * luck});
            }
            return std::pair(made.speed().launchNoise(), made.isWorthATrial(made.propose().value()));
        };
        const auto [steadyNoise, repeatsSteady] = after(0);
        QVERIFY(steadyNoise < 0.01 && !repeatsSteady);
        const auto [wideNoise, repeatsWide] = after(0.05);
        QVERIFY(wideNoise > 0.04 && wideNoise < 0.1 && repeatsWide);
    }

    void theLongerTheTrainingTheLongerTheSearch()
    {
        const auto launchesFor = [](double tokens) {
            const SimulatedJob budgeted(llamaConfig(concat("'token_budget': ", tokens)));
            return simulateSearch(budgeted, {.errorOfSetting = 0.03, .errorOfStrategy = 0.03}, 1).launches.size();
        };
        // Some 200 steps, and two million.
        QCOMPARE(launchesFor(1e8), 2U);
        QVERIFY(launchesFor(1e12) > 5);

        Acquisition made = amongEquals({"mbs1", "mbs2"}, {.trainingSteps = 10'000});
        made.learn(0, {.seconds = 1, .durationSeconds = 200});
        QCOMPARE(made.costOfALaunch(), 0.02);
    }

    void luckDoesNotFlatterTheWinner()
    {
        Acquisition made = amongEquals({"mbs1", "mbs2", "mbs4", "mbs8"});
        for (const double seconds : {0.95, 1.05, 0.93, 1.07}) {
            made.learn(0, {.seconds = seconds});
        }
        made.learn(1, {.seconds = 1.02});
        made.learn(2, {.seconds = 1.04});
        made.learn(3, {.seconds = 0.92});
        const std::vector<Prospect> standings = made.standings();
        QCOMPARE(standings[0].candidate, 3U);
        QVERIFY(standings[0].seconds > 0.95 && standings[0].seconds < 1);
        QVERIFY(standings[0].error > 0.02 && standings[1].winChance > 0.1);
    }
};

SHARDTUNE_TEST(AcquisitionTest)

} // namespace shardtune::test

#include "acquisition_test.moc"
