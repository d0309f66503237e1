#pragma once

#include "engine/core/enum_names.h"

namespace shardtune {

enum class BlockKind {
    /// LayerNorm, biases, GELU and learned positions.
    Gpt,
    /// RMSNorm, no biases, SwiGLU and rotary positions.
    Llama,
};
inline constexpr auto kBlockKindNames = enumNames<BlockKind>("gpt", "llama");

/// A dense decoder transformer.
struct ModelShape {
    BlockKind block = BlockKind::Gpt;
    int layers = 1;
    int hidden = 1;
    int intermediate = 1;
    int heads = 1;
    /// Fewer than `heads` is grouped-query attention.
    int keyValueHeads = 1;
    int vocabulary = 1;
    int sequence = 1;
    /// The output head shares the embedding's weights.
    bool tiedHead = false;

    int headSize() const { return hidden / heads; }

    bool operator==(const ModelShape&) const = default;
};

} // namespace shardtune
