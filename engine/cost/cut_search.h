#pragma once

#include "engine/cost/balance.h"

#include <optional>
#include <set>

namespace shardtune {

/// Finds a layout in which every stage fits in its room and stays below a time limit, by dynamic programming over the
/// cuts. A state is a chunk, its first layer, and the loads of the stages that are still to get layers. With one chunk
/// on each stage there are few states. With more their number can grow exponentially, so the search has a budget.
class CutSearch {
public:
    /// The problem must outlive it.
    explicit CutSearch(const BalanceProblem& problem);

    /// The layers of each chunk, with counts near those of `like` tried first. Nothing if there is no such layout, or
    /// the budget is spent. Dead ends are remembered, so a limit may not be above that of an earlier call.
    std::optional<std::vector<int>> layoutWithin(double limitSeconds, std::span<const int> like);

private:
    struct Load {
        double seconds = 0;
        double bytes = 0;
    };
    /// What the layers from one on need: each at least, and all together.
    struct LayersAhead {
        double leastSeconds = 0;
        double leastStateBytes = 0;
        double leastSavedBytes = 0;
        double seconds = 0;
    };
    /// Of a stage's chunks from one on: the layers that they must have, and the micro batches in flight for those.
    struct ChunksAhead {
        int neededLayers = 0;
        double neededInFlight = 0;
        double leastInFlight = 0;
    };

    bool placeFrom(int chunk, int first);
    bool hasRoomFor(int first) const;
    std::vector<double> stateAt(int chunk, int first) const;
    /// The stage's load with no layer, one layer and so on in the chunk, for as long as that is within its limits.
    std::vector<Load> loadsWithLayers(int chunk, int first) const;
    bool isWithinLimits(int stage, const Load& load) const;

    const BalanceProblem& m_problem;
    int m_layerCount;
    std::vector<LayersAhead> m_layersAhead;
    std::vector<ChunksAhead> m_chunksAhead;
    /// For each chunk, its stage's next one that may have layers. -1 if there is none.
    std::vector<int> m_following;
    std::set<std::vector<double>> m_deadEnds;
    int m_statesLeft;

    // The layout in the making.
    double m_limit = 0;
    std::vector<int> m_layers;
    std::span<const int> m_like;
    std::vector<Load> m_loads;
    /// For each stage, its next chunk, as in `m_following`.
    std::vector<int> m_nextChunk;
};

} // namespace shardtune
