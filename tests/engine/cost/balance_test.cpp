#include "engine/cost/balance.h"
#include "engine/cost/cut_search.h"
#include "tests/support/helpers.h"

#include <limits>
#include <numeric>
#include <random>

namespace shardtune::test {

/// Compares the derived layouts of small random stacks with every layout that there is.
class BalanceTest : public QObject {
    Q_OBJECT

    static constexpr double kNoLayout = std::numeric_limits<double>::infinity();

    static std::vector<int> startOf(const BalanceProblem& problem)
    {
        return startingLayersOf(static_cast<int>(problem.layerSeconds.size()), problem.pipeline.chunks(),
                                problem.mtpStandsApart);
    }

    static BalanceProblem drawn(std::mt19937& random, int chunksPerStage, bool limitsMemory)
    {
        const auto from = [&](int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); };
        const int stages = from(2, chunksPerStage == 1 ? 5 : 3);
        BalanceProblem problem{
            .pipeline = {scheduleNamed(chunksPerStage > 1 ? "interleaved" : "1f1b"), stages, chunksPerStage},
            .embeddingSeconds = 1.0 * from(0, 2),
            .headSeconds = 1.0 * from(0, 24),
            .mtpSeconds = 1.0 * from(0, 10),
            .mtpStandsApart = stages > 2 && from(0, 1) == 1};
        const int chunks = problem.pipeline.chunks();
        for (int left = from(chunks, 11); left > 0; --left) {
            problem.layerSeconds.push_back(from(2, 8));
        }
        if (limitsMemory) {
            for (std::size_t layer = 0; layer < problem.layerSeconds.size(); ++layer) {
                problem.layerStateBytes.push_back(from(1, 16));
                problem.layerSavedBytes.push_back(from(1, 4));
            }
            for (int chunk = 0; chunk < chunks; ++chunk) {
                problem.inFlight.push_back(std::min(stages, chunks - chunk));
            }
            problem.roomBytes.resize(stages);
            const std::vector<double> bytes = layerBytesOfStages(problem, startOf(problem));
            problem.roomBytes.assign(
                stages, std::round(std::accumulate(bytes.begin(), bytes.end(), 0.0) / stages * from(100, 140) / 100));
        }
        return problem;
    }

    /// kNoLayout if it is not a layout of the stack, or does not fit.
    static double slowestStageOf(const BalanceProblem& problem, const std::vector<int>& layers)
    {
        if (std::accumulate(layers.begin(), layers.end(), 0) != std::ssize(problem.layerSeconds) ||
            (problem.mtpStandsApart && layers.back() > 0) ||
            !std::ranges::equal(layerBytesOfStages(problem, layers), problem.roomBytes, std::less_equal())) {
            return kNoLayout;
        }
        std::vector<double> stages(problem.pipeline.stages);
        auto first = problem.layerSeconds.begin();
        for (int chunk = 0; chunk < std::ssize(layers); first += layers[chunk++]) {
            if (layers[chunk] < problem.leastLayersIn(chunk)) {
                return kNoLayout;
            }
            stages[problem.pipeline.stageOf(chunk)] +=
                std::accumulate(first, first + layers[chunk], problem.otherSecondsIn(chunk));
        }
        return std::ranges::max(stages);
    }

    static double leastOfAllLayouts(const BalanceProblem& problem, std::vector<int> layers = {})
    {
        const int left =
            static_cast<int>(problem.layerSeconds.size()) - std::accumulate(layers.begin(), layers.end(), 0);
        layers.push_back(left);
        if (std::ssize(layers) == problem.pipeline.chunks()) {
            return slowestStageOf(problem, layers);
        }
        double least = kNoLayout;
        for (; layers.back() >= problem.leastLayersIn(static_cast<int>(layers.size()) - 1); --layers.back()) {
            least = std::min(least, leastOfAllLayouts(problem, layers));
        }
        return least;
    }

private slots:
    void withoutInterleavingNoLayoutThatFitsIsFaster()
    {
        std::mt19937 random(1);
        for (int draw = 0; draw < 300; ++draw) {
            const BalanceProblem problem = drawn(random, 1, draw % 2 == 1);
            QCOMPARE(slowestStageOf(problem, balanceLayers(problem, startOf(problem))), leastOfAllLayouts(problem));
        }
    }

    void anInterleavedLayoutFitsIfAnyDoes()
    {
        std::mt19937 random(2);
        int fitting = 0;
        for (int draw = 0; draw < 100; ++draw) {
            const BalanceProblem problem = drawn(random, 2, true);
            const bool fits = slowestStageOf(problem, balanceLayers(problem, startOf(problem))) < kNoLayout;
            QCOMPARE(fits, leastOfAllLayouts(problem) < kNoLayout);
            fitting += fits ? 1 : 0;
        }
        QVERIFY(fitting > 20 && fitting < 100);
    }

    void theSearchFindsALayoutWithinALimitIfThereIsOne()
    {
        std::mt19937 random(3);
        for (int draw = 0; draw < 100; ++draw) {
            const BalanceProblem problem = drawn(random, 2, false);
            const double least = leastOfAllLayouts(problem);
            CutSearch search(problem);
            QCOMPARE(slowestStageOf(problem, search.layoutWithin(least + 0.5, startOf(problem)).value()), least);
            QVERIFY(!search.layoutWithin(least - 0.5, startOf(problem)));
        }
    }

    void interleavedChunksThatHoldEachOtherUpAreSlower()
    {
        const BalanceProblem problem{{scheduleNamed("interleaved"), 2, 2}, std::vector(8, 1.0)};
        const std::vector<int> lopsided = {4, 1, 1, 2};
        const std::vector<int> crossed = {3, 1, 1, 3};
        const std::vector<int> even = {2, 2, 2, 2};
        QCOMPARE(slowestStageOf(problem, crossed), slowestStageOf(problem, even));
        QVERIFY(secondsPerMicroBatch(problem, crossed) > secondsPerMicroBatch(problem, even));
        QCOMPARE(balanceLayers(problem, lopsided), even);
    }
};

SHARDTUNE_TEST(BalanceTest)

} // namespace shardtune::test

#include "balance_test.moc"
