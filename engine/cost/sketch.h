#pragma once

#include "engine/cost/work.h"

#include <array>
#include <vector>

namespace shardtune {

/// The three kinds of layer from which any stage is made.
enum LayerKind { Embedding, Block, Head, LayerKindCount };

template <typename Figure>
using ByLayerKind = std::array<Figure, LayerKindCount>;

struct PassSketch {
    std::vector<Work> work;
    /// Live bytes relative to the start of the pass: at their highest, and at its end.
    double peakBytes = 0;
    double leftBytes = 0;
};

/// Weights that the same ranks hold, and the messages that they make if each is a tensor, a sharding unit or a bucket.
struct Bundle {
    double weights = 0;
    double tensors = 0;
    double units = 0;
    /// Small layers fill a fraction of one.
    double buckets = 0;

    Bundle operator+(const Bundle& other) const
    {
        return {weights + other.weights, tensors + other.tensors, units + other.units, buckets + other.buckets};
    }
    Bundle operator*(double times) const { return {weights * times, tensors * times, units * times, buckets * times}; }
};

/// On one tensor rank, before sharding.
struct WeightCount {
    Bundle common;
    /// Those that other expert-parallel ranks do not have.
    Bundle ofExperts;

    double total() const { return common.weights + ofExperts.weights; }
    double tensors() const { return common.tensors + ofExperts.tensors; }
    WeightCount operator+(const WeightCount& other) const
    {
        return {common + other.common, ofExperts + other.ofExperts};
    }
    WeightCount operator*(double times) const { return {common * times, ofExperts * times}; }
};

struct LayerSketch {
    PassSketch forward;
    PassSketch backward;
    /// The head's leave out a table that it shares with the embedding.
    WeightCount weights;
    /// Those that sharding has to make whole for the backward pass, a shared table included.
    WeightCount readInBackward;
    /// The elements of each of its own, and of the largest that it reads.
    std::vector<double> weightSizes;
    double largestWeight = 0;
    /// The weights whose gradients are summed over the tensor ranks before the update.
    int partialGradients = 0;
};

/// The parallelizer's program for one micro batch of a model with a single block, summarised layer by layer.
/// It holds for every strategy that differs only in how layers and samples are dealt out.
struct Sketch {
    ByLayerKind<LayerSketch> layers;
    WeightCount tiedTable;

    // Bytes for each weight.
    double weightBytes = 0;
    double gradientBytes = 0;
    double optimizerBytes = 0;
    /// Moved by the update, apart from the zeroing of the gradients.
    double updateTraffic = 0;

    /// Of what one layer passes to the next, of a block's attention scores if they are stored, and of the logits.
    double boundaryBytes = 0;
    double scoreBytes = 0;
    double logitBytes = 0;
};

Sketch sketchOf(const Job& job);

/// The same for any micro batch of a job, several times as fast: it runs the parallelizer only once.
class Sketcher {
public:
    explicit Sketcher(Job job);

    Sketch sketchFor(int microBatch) const;

private:
    /// The forward and backward pass of one sample.
    Program m_passes;
    Sketch m_withoutPasses;
};

/// The products of one sample's forward and backward pass, as MFU counts them: all of attention, and no recomputation.
double modelFlopsPerSample(const ModelShape& model);

} // namespace shardtune
