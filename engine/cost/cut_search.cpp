#include "engine/cost/cut_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace shardtune {
namespace {

constexpr int kMostCutStates = 2000;

/// How many layers of one size fit. A quotient that only rounding leaves short of a whole number counts as that.
double layersWithin(double room, double each)
{
    return each > 0 ? std::floor(room / each + 1e-9) : std::numeric_limits<double>::infinity();
}

} // namespace

CutSearch::CutSearch(const BalanceProblem& problem)
    : m_problem(problem),
      m_layerCount(static_cast<int>(problem.layerSeconds.size())),
      m_layersAhead(m_layerCount + 1),
      m_chunksAhead(problem.pipeline.chunks()),
      m_following(problem.pipeline.chunks(), -1),
      m_statesLeft(kMostCutStates),
      m_nextChunk(problem.pipeline.stages, -1)
{
    const bool hasMemory = !problem.roomBytes.empty();
    for (int layer = m_layerCount - 1; layer >= 0; --layer) {
        const LayersAhead own{problem.layerSeconds[layer], hasMemory ? problem.layerStateBytes[layer] : 0,
                              hasMemory ? problem.layerSavedBytes[layer] : 0};
        const LayersAhead& later = layer + 1 < m_layerCount ? m_layersAhead[layer + 1] : own;
        m_layersAhead[layer] = {std::min(own.leastSeconds, later.leastSeconds),
                                std::min(own.leastStateBytes, later.leastStateBytes),
                                std::min(own.leastSavedBytes, later.leastSavedBytes), own.leastSeconds + later.seconds};
    }
    for (int chunk = problem.lastWithLayers(); chunk >= 0; --chunk) {
        const int following = m_following[chunk] = std::exchange(m_nextChunk[problem.pipeline.stageOf(chunk)], chunk);
        const double inFlight = hasMemory ? problem.inFlight[chunk] : 0;
        const ChunksAhead later = following >= 0 ? m_chunksAhead[following] : ChunksAhead{.leastInFlight = inFlight};
        const int needed = problem.leastLayersIn(chunk);
        m_chunksAhead[chunk] = {later.neededLayers + needed, later.neededInFlight + needed * inFlight,
                                std::min(later.leastInFlight, inFlight)};
    }
}

std::optional<std::vector<int>> CutSearch::layoutWithin(double limitSeconds, std::span<const int> like)
{
    const Pipeline& pipeline = m_problem.pipeline;
    m_limit = limitSeconds;
    m_like = like;
    m_layers.assign(pipeline.chunks(), 0);
    m_loads.assign(pipeline.stages, {});
    for (int chunk = 0; chunk < pipeline.chunks(); ++chunk) {
        m_loads[pipeline.stageOf(chunk)].seconds += m_problem.otherSecondsIn(chunk);
    }
    for (int stage = 0; stage < pipeline.stages; ++stage) {
        if (!isWithinLimits(stage, m_loads[stage])) {
            return std::nullopt;
        }
    }
    return placeFrom(0, 0) ? std::optional(m_layers) : std::nullopt;
}

bool CutSearch::isWithinLimits(int stage, const Load& load) const
{
    return load.seconds < m_limit && (m_problem.roomBytes.empty() || load.bytes <= m_problem.roomBytes[stage]);
}

/// A bound, which takes every layer from `first` on to be as cheap as the cheapest of them. It is exact where they are
/// alike, as in most models after the first few, and the search then never has to go back.
bool CutSearch::hasRoomFor(int first) const
{
    const LayersAhead& layers = m_layersAhead[first];
    double mostLayers = 0;
    double spareSeconds = 0;
    int neededLayers = 0;
    for (std::size_t stage = 0; stage < m_loads.size(); ++stage) {
        if (m_nextChunk[stage] < 0) {
            continue;
        }
        const ChunksAhead& chunks = m_chunksAhead[m_nextChunk[stage]];
        const double seconds = m_limit - m_loads[stage].seconds;
        double most = layersWithin(seconds, layers.leastSeconds);
        if (!m_problem.roomBytes.empty()) {
            // Any layers beyond the needed ones go to the chunk with the fewest micro batches in flight.
            const double bytes = m_problem.roomBytes[stage] - m_loads[stage].bytes -
                                 chunks.neededLayers * layers.leastStateBytes -
                                 chunks.neededInFlight * layers.leastSavedBytes;
            const double each = layers.leastStateBytes + chunks.leastInFlight * layers.leastSavedBytes;
            most = std::min(most, chunks.neededLayers + layersWithin(bytes, each));
        }
        if (most < chunks.neededLayers) {
            return false;
        }
        mostLayers += most;
        spareSeconds += seconds;
        neededLayers += chunks.neededLayers;
    }
    const int left = m_layerCount - first;
    return neededLayers <= left && left <= mostLayers && layers.seconds <= spareSeconds;
}

std::vector<double> CutSearch::stateAt(int chunk, int first) const
{
    std::vector<double> state = {1.0 * chunk, 1.0 * first};
    for (std::size_t stage = 0; stage < m_loads.size(); ++stage) {
        if (m_nextChunk[stage] >= 0) {
            state.insert(state.end(), {m_loads[stage].seconds, m_loads[stage].bytes});
        }
    }
    return state;
}

std::vector<CutSearch::Load> CutSearch::loadsWithLayers(int chunk, int first) const
{
    const int stage = m_problem.pipeline.stageOf(chunk);
    std::vector<Load> loads = {m_loads[stage]};
    for (int layer = first; layer < m_layerCount; ++layer) {
        Load load = loads.back();
        load.seconds += m_problem.layerSeconds[layer];
        if (!m_problem.roomBytes.empty()) {
            load.bytes +=
                m_problem.layerStateBytes[layer] + m_problem.inFlight[chunk] * m_problem.layerSavedBytes[layer];
        }
        if (!isWithinLimits(stage, load)) {
            break;
        }
        loads.push_back(load);
    }
    return loads;
}

/// Fills `m_layers` from this chunk on, and leaves the loads as they were.
bool CutSearch::placeFrom(int chunk, int first)
{
    if (chunk > m_problem.lastWithLayers()) {
        return first == m_layerCount;
    }
    if (m_statesLeft == 0 || !hasRoomFor(first)) {
        return false;
    }
    std::vector<double> state = stateAt(chunk, first);
    if (m_deadEnds.contains(state)) {
        return false;
    }
    --m_statesLeft;

    const int stage = m_problem.pipeline.stageOf(chunk);
    const std::vector<Load> loads = loadsWithLayers(chunk, first);
    const int most = static_cast<int>(loads.size()) - 1;
    const int liked = std::min(m_like[chunk], most);
    m_nextChunk[stage] = m_following[chunk];
    bool isPlaced = false;
    // The liked count, then one more, one fewer, two more and so on.
    for (int step = 0; step <= 2 * most && !isPlaced; ++step) {
        const int count = liked + (step % 2 == 0 ? -step / 2 : (step + 1) / 2);
        if (count >= m_problem.leastLayersIn(chunk) && count <= most) {
            m_loads[stage] = loads[count];
            m_layers[chunk] = count;
            isPlaced = placeFrom(chunk + 1, first + count);
        }
    }
    m_loads[stage] = loads.front();
    m_nextChunk[stage] = chunk;
    if (!isPlaced) {
        m_deadEnds.insert(std::move(state));
    }
    return isPlaced;
}

} // namespace shardtune
