#pragma once

#include "engine/plan/schedules/schedule.h"

namespace shardtune {

/// What the layers cost, for cutting them into a pipeline's model chunks.
struct BalanceProblem {
    Pipeline pipeline;
    /// For one micro batch, of each layer of the stack. The first chunk adds the embedding's, and the last the head's.
    std::vector<double> layerSeconds;
    double embeddingSeconds = 0;
    double headSeconds = 0;
    /// The MTP layers' time, which goes to the last chunk but one if they stand apart. The last then takes no layers.
    double mtpSeconds = 0;
    bool mtpStandsApart = false;

    // These are left empty where memory is no concern.
    /// For each layer: the bytes of its weights with their state, and those that it saves for each micro batch.
    std::vector<double> layerStateBytes;
    std::vector<double> layerSavedBytes;
    /// For each chunk, the micro batches in flight.
    std::vector<double> inFlight;
    /// For each stage, the bytes that are left for its layers.
    std::vector<double> roomBytes;

    /// The last chunk that may have layers.
    int lastWithLayers() const { return pipeline.chunks() - (mtpStandsApart ? 2 : 1); }
    /// No chunk may be empty, so one that has nothing else needs a layer.
    int leastLayersIn(int chunk) const { return chunk > 0 && chunk < lastWithLayers() ? 1 : 0; }
    /// The time of what a chunk has beside its layers.
    double otherSecondsIn(int chunk) const
    {
        return (chunk == 0 ? embeddingSeconds : 0) + (chunk == lastWithLayers() ? mtpSeconds : 0) +
               (chunk + 1 == pipeline.chunks() ? headSeconds : 0);
    }
};

/// The bytes that the layers take on each stage, with that many in each chunk.
std::vector<double> layerBytesOfStages(const BalanceProblem& problem, std::span<const int> layers);

/// For comparing layouts: the time of the slowest stage. Interleaved stages also wait for the slowest chunk, so theirs
/// is halfway to that of a stage with only such chunks.
double secondsPerMicroBatch(const BalanceProblem& problem, std::span<const int> layers);

/// As evenly as can be, where the embedding, the head and MTP layers that stand apart count as a layer each.
std::vector<int> startingLayersOf(int layers, int chunks, bool mtpStandsApart);

/// Improves on `layers`, the count in each chunk, so that no stage exceeds its room, if any layout does that. With one
/// chunk on each stage, the slowest stage is then as fast as it can be. Moving single layers evens the stages and the
/// chunks out, and CutSearch finds the layouts to which no such move leads.
std::vector<int> balanceLayers(const BalanceProblem& problem, std::vector<int> layers);

} // namespace shardtune
