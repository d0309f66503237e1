#include "engine/plan/stages.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

/// The size of the head in units of one layer, as nanotron estimates both. It knows only GQA and MLPs.
double headCostInLayers(const Model& model)
{
    const auto* gqa = std::get_if<Gqa>(&model.layer(0).mixer);
    const auto* mlp = std::get_if<Mlp>(&model.layer(0).ffn);
    const double attentionWidth = 4.0 * (gqa != nullptr ? gqa->heads * gqa->headSize : model.hidden);
    const double mlpWidth = mlp != nullptr ? (mlp->isGated ? 3.0 : 2.0) * mlp->width : 8.0 * model.hidden;
    return model.vocabulary / (attentionWidth + mlpWidth);
}

} // namespace

std::vector<int> layersPerChunk(const Model& model, int chunks, std::optional<LayoutId> layout, StageSplit split)
{
    const int layers = model.layers();
    if (layout) {
        return layoutOf(*layout).layers;
    }
    if (split == StageSplit::Even || chunks == 1) {
        return spreadEvenly(layers, chunks);
    }

    const double share = (layers + headCostInLayers(model)) / chunks;
    std::vector<int> counts;
    int placed = 0;
    for (int chunk = 1; chunk < chunks; ++chunk) {
        // Only the last chunk may be left without a layer.
        const int most = layers - (chunks - 1 - chunk);
        const int end = std::max(placed, std::min(std::max(placed, static_cast<int>(share * chunk)) + 1, most));
        counts.push_back(end - placed);
        placed = end;
    }
    counts.push_back(layers - placed);
    return counts;
}

std::vector<int> layersPerChunk(const Job& job)
{
    return layersPerChunk(job.model, job.strategy.pp * job.strategy.vpp, job.strategy.layout, job.options.stageSplit);
}

int mtpChunkOf(int chunks, std::optional<LayoutId> layout)
{
    return layout ? layoutOf(*layout).mtpChunk() : chunks - 1;
}

std::vector<int> chunkOfEachLayer(const Job& job)
{
    const std::vector<int> counts = layersPerChunk(job);
    std::vector<int> chunks = {0};
    for (int chunk = 0; chunk < std::ssize(counts); ++chunk) {
        chunks.insert(chunks.end(), counts[chunk], chunk);
    }
    if (job.model.mtpLayers > 0) {
        chunks.push_back(mtpChunkOf(static_cast<int>(counts.size()), job.strategy.layout));
    }
    chunks.push_back(static_cast<int>(counts.size()) - 1);
    return chunks;
}

} // namespace shardtune
