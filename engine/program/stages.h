#pragma once

#include "engine/core/job.h"

namespace shardtune {

/// How many transformer layers each of the pipeline's pp x vpp pieces has.
/// The embedding goes with the first piece, and the head with the last.
std::vector<int> layersPerPiece(const Job& job);

/// The piece of the embedding, of each layer, and of the head.
std::vector<int> pieceOfEachLayer(const Job& job);

} // namespace shardtune
