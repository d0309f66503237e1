#pragma once

#include "engine/program/program.h"

namespace shardtune {

/// The forward pass of a decoder on one device, for one micro batch of every data rank together. This is the only
/// description of the model. All that it says about parallelism is which way each weight may be split.
Program serialProgram(const Job& job);

/// "embedding", "layer3" or "head", with which the names of its tensors start.
std::string layerName(const ModelShape& model, int layer);

} // namespace shardtune
