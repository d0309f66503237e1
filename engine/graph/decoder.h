#pragma once

#include "engine/graph/program.h"

namespace shardtune {

/// The forward pass of a decoder on one device. This is the only description of the model: the trainer runs it, the
/// cost model prices it, and the parameters are counted in it.
Program serialProgram(const Job& job);

/// The head's Site::layer.
int headLayerOf(const Model& model);

/// "embedding", "layer3", "mtp" or "head": the prefix of the names of a layer's tensors.
std::string layerName(const Model& model, int layer);

/// The names of the MTP layers' tensors start with this.
inline constexpr std::string_view kMtpPrefix = "mtp";
/// The same for the vision tower, which is part of the embedding.
inline constexpr std::string_view kVisionPrefix = "embedding.vision.";

/// The model with one layer of each kind, in the order of its kinds. Its MTP layers keep their kind.
Model withOneLayerOfEachKind(Model model);

} // namespace shardtune
