#include "engine/program/stages.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

/// The head's work, in transformer layers.
double headCostInLayers(const ModelShape& model)
{
    const double attentionWidth =
        (2.0 * model.heads + 2.0 * model.keyValueHeads) * model.headSize() + 2.0 * model.sequence;
    const double mlpWidth = (model.block == BlockKind::Llama ? 3.0 : 2.0) * model.intermediate;
    return model.vocabulary / (attentionWidth + mlpWidth);
}

std::vector<int> spreadEvenly(int layers, int pieces)
{
    std::vector<int> counts(pieces, layers / pieces);
    for (int piece = 0; piece < layers % pieces; ++piece) {
        ++counts[piece];
    }
    return counts;
}

} // namespace

std::vector<int> layersPerPiece(const Job& job)
{
    const int layers = job.model.layers;
    const int pieces = job.strategy.pp * job.strategy.vpp;
    if (job.options.stageSplit == StageSplit::Even || pieces == 1) {
        return spreadEvenly(layers, pieces);
    }

    const double head = headCostInLayers(job.model);
    const int besideHead =
        std::clamp(static_cast<int>(std::lround((layers + head) / pieces - head)), 0, layers - (pieces - 1));
    std::vector<int> counts = spreadEvenly(layers - besideHead, pieces - 1);
    counts.push_back(besideHead);
    return counts;
}

std::vector<int> pieceOfEachLayer(const Job& job)
{
    const std::vector<int> counts = layersPerPiece(job);
    std::vector<int> pieces = {0};
    for (int piece = 0; piece < std::ssize(counts); ++piece) {
        pieces.insert(pieces.end(), counts[piece], piece);
    }
    pieces.push_back(static_cast<int>(counts.size()) - 1);
    return pieces;
}

} // namespace shardtune
