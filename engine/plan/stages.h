#pragma once

#include "engine/plan/job.h"

namespace shardtune {

/// The number of layers in each of the model chunks: as the layout has them, or else by the framework's own rule.
std::vector<int> layersPerChunk(const Model& model, int chunks, std::optional<LayoutId> layout, StageSplit split);
std::vector<int> layersPerChunk(const Job& job);

/// The model chunk that holds the MTP layers, if the model has any.
int mtpChunkOf(int chunks, std::optional<LayoutId> layout);

/// The model chunk of the embedding, of each layer, of the MTP layers and of the head, indexed as Site::layer.
std::vector<int> chunkOfEachLayer(const Job& job);

} // namespace shardtune
