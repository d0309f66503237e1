#include "engine/cost/balance.h"

#include "engine/cost/cut_search.h"
#include "engine/plan/pipeline_layout.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

namespace shardtune {
namespace {

std::vector<double> runningSumsOf(std::span<const double> figures)
{
    std::vector<double> sums(figures.size() + 1);
    std::partial_sum(figures.begin(), figures.end(), sums.begin() + 1);
    return sums;
}

/// The loads of one way to cut the layers.
class Loads {
public:
    explicit Loads(const BalanceProblem& problem)
        : m_problem(problem),
          m_seconds(runningSumsOf(problem.layerSeconds)),
          m_stateBytes(runningSumsOf(problem.layerStateBytes)),
          m_savedBytes(runningSumsOf(problem.layerSavedBytes))
    {
        for (int chunk = 0; chunk < problem.pipeline.chunks(); ++chunk) {
            m_stageOfChunk.push_back(problem.pipeline.stageOf(chunk));
        }
    }

    void weigh(std::span<const int> layers)
    {
        stageSeconds.assign(m_problem.pipeline.stages, 0);
        stageBytes.assign(m_problem.roomBytes.size(), 0);
        chunkSeconds.resize(layers.size());
        for (std::size_t chunk = 0, first = 0; chunk < layers.size(); first += layers[chunk++]) {
            const auto within = [&](const std::vector<double>& sums) {
                return sums[first + layers[chunk]] - sums[first];
            };
            chunkSeconds[chunk] = within(m_seconds) + m_problem.otherSecondsIn(static_cast<int>(chunk));
            stageSeconds[m_stageOfChunk[chunk]] += chunkSeconds[chunk];
            if (!stageBytes.empty()) {
                stageBytes[m_stageOfChunk[chunk]] +=
                    within(m_stateBytes) + m_problem.inFlight[chunk] * within(m_savedBytes);
            }
        }
    }

    double spareBytesOf(std::size_t stage) const
    {
        return stageBytes.empty() ? 0 : m_problem.roomBytes[stage] - stageBytes[stage];
    }
    double excessOf(std::size_t stage) const { return std::max(0.0, -spareBytesOf(stage)); }

    /// Lower is better, and earlier entries count first. The squares fall as the stages, and then the chunks, even out.
    std::array<double, 4> badness() const
    {
        double excess = 0;
        for (std::size_t stage = 0; stage < stageBytes.size(); ++stage) {
            excess += excessOf(stage);
        }
        const auto squares = [](const std::vector<double>& each) {
            return std::inner_product(each.begin(), each.end(), each.begin(), 0.0);
        };
        return {excess, std::ranges::max(stageSeconds), squares(stageSeconds), squares(chunkSeconds)};
    }

    std::vector<double> stageSeconds;
    std::vector<double> stageBytes;
    std::vector<double> chunkSeconds;

private:
    const BalanceProblem& m_problem;
    std::vector<double> m_seconds;
    std::vector<double> m_stateBytes;
    std::vector<double> m_savedBytes;
    std::vector<int> m_stageOfChunk;
};

/// Differences that only rounding makes do not count.
bool isBetter(const std::array<double, 4>& one, const std::array<double, 4>& other)
{
    for (std::size_t index = 0; index < one.size(); ++index) {
        if (std::abs(one[index] - other[index]) > 1e-9 * other[index]) {
            return one[index] < other[index];
        }
    }
    return false;
}

/// The chunks between which a move is worth trying.
struct Movers {
    /// The slowest chunk that can spare a layer, on the stage that is furthest over its room, or else on the slowest
    /// stage, and on the stage with the slowest chunk.
    std::vector<int> donors;
    /// The fastest chunk of each stage, of those that may have layers.
    std::vector<int> takers;
};

/// Each move that is tried weighs all chunks. So of many stages, only the fastest and those with most room are kept.
void keepLikeliestTakers(std::vector<int>& takers, const Loads& loads, const Pipeline& pipeline)
{
    constexpr std::ptrdiff_t kOfEachSort = 8;
    if (std::ssize(takers) <= 2 * kOfEachSort) {
        return;
    }
    const auto rest = takers.begin() + kOfEachSort;
    std::ranges::partial_sort(takers, rest, {},
                              [&](int chunk) { return std::pair(loads.stageSeconds[pipeline.stageOf(chunk)], chunk); });
    std::ranges::partial_sort(rest, rest + kOfEachSort, takers.end(), {}, [&](int chunk) {
        const int stage = pipeline.stageOf(chunk);
        return std::tuple(-loads.spareBytesOf(stage), loads.stageSeconds[stage], chunk);
    });
    takers.resize(2 * kOfEachSort);
}

Movers moversOf(const Loads& loads, const BalanceProblem& problem, std::span<const int> layers)
{
    const Pipeline& pipeline = problem.pipeline;
    Movers movers;
    std::vector<int> slowest;
    for (int stage = 0; stage < pipeline.stages; ++stage) {
        int donor = -1;
        int taker = -1;
        for (int n = 0; n < pipeline.chunksPerStage && pipeline.chunkOf(stage, n) <= problem.lastWithLayers(); ++n) {
            const int chunk = pipeline.chunkOf(stage, n);
            const bool canSpare = layers[chunk] > problem.leastLayersIn(chunk);
            donor = canSpare && (donor < 0 || loads.chunkSeconds[chunk] > loads.chunkSeconds[donor]) ? chunk : donor;
            taker = taker < 0 || loads.chunkSeconds[chunk] < loads.chunkSeconds[taker] ? chunk : taker;
        }
        if (taker >= 0) {
            movers.takers.push_back(taker);
        }
        if (donor >= 0) {
            slowest.push_back(donor);
        }
    }
    keepLikeliestTakers(movers.takers, loads, pipeline);
    if (!slowest.empty()) {
        movers.donors = {std::ranges::max(slowest, {},
                                          [&](int chunk) {
                                              const int stage = pipeline.stageOf(chunk);
                                              return std::pair(loads.excessOf(stage), loads.stageSeconds[stage]);
                                          }),
                         std::ranges::max(slowest, {}, [&](int chunk) { return loads.chunkSeconds[chunk]; })};
    }
    return movers;
}

/// Moves one layer at a time for as long as that helps. A pipeline of very many chunks gets only a few moves.
std::vector<int> evenedOut(const BalanceProblem& problem, Loads& loads, std::vector<int> layers)
{
    constexpr int kMovesTimesChunks = 8192;
    int movesLeft = std::max(8, kMovesTimesChunks / problem.pipeline.chunks());
    for (bool hasImproved = true; hasImproved && movesLeft > 0; --movesLeft) {
        loads.weigh(layers);
        auto best = loads.badness();
        const auto [donors, takers] = moversOf(loads, problem, layers);
        std::pair<int, int> bestMove;
        hasImproved = false;
        for (std::size_t index = 0; index < donors.size() && !hasImproved; ++index) {
            for (const int taker : takers) {
                --layers[donors[index]];
                ++layers[taker];
                loads.weigh(layers);
                if (const auto badness = loads.badness(); isBetter(badness, best)) {
                    best = badness;
                    bestMove = {donors[index], taker};
                    hasImproved = true;
                }
                ++layers[donors[index]];
                --layers[taker];
            }
        }
        --layers[bestMove.first];
        ++layers[bestMove.second];
    }
    return layers;
}

} // namespace

std::vector<double> layerBytesOfStages(const BalanceProblem& problem, std::span<const int> layers)
{
    Loads loads(problem);
    loads.weigh(layers);
    return loads.stageBytes;
}

double secondsPerMicroBatch(const BalanceProblem& problem, std::span<const int> layers)
{
    Loads loads(problem);
    loads.weigh(layers);
    return (std::ranges::max(loads.stageSeconds) +
            problem.pipeline.chunksPerStage * std::ranges::max(loads.chunkSeconds)) /
           2;
}

std::vector<int> startingLayersOf(int layers, int chunks, bool mtpStandsApart)
{
    std::vector<int> counts = spreadEvenly(layers + 2, mtpStandsApart ? chunks - 1 : chunks);
    --counts.front();
    --counts.back();
    counts.resize(chunks);
    return counts;
}

std::vector<int> balanceLayers(const BalanceProblem& problem, std::vector<int> layers)
{
    Loads loads(problem);
    layers = evenedOut(problem, loads, std::move(layers));
    for (std::optional<CutSearch> search;;) {
        loads.weigh(layers);
        const bool fits = loads.badness().front() == 0;
        // Interleaved chunks hold each other up when they are uneven, which costs more than a faster stage would gain.
        if (fits && problem.pipeline.chunksPerStage > 1) {
            return layers;
        }
        if (!search) {
            search.emplace(problem);
        }
        const double limit =
            fits ? std::ranges::max(loads.stageSeconds) * (1 - 1e-6) : std::numeric_limits<double>::infinity();
        const auto better = search->layoutWithin(limit, layers);
        if (!better) {
            return layers;
        }
        layers = evenedOut(problem, loads, *better);
    }
}

} // namespace shardtune
