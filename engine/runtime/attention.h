#pragma once

#include "engine/runtime/device.h"

namespace shardtune {

/// Causal attention on this rank's heads. A row of qkv holds, group by group, the queries, one key and one value.
struct AttentionShape {
    int sequences = 1;
    int length = 1;
    int groups = 1;
    int queriesPerGroup = 1;
    int headSize = 1;
};

void attend(Device& device, const AttentionShape& shape, kernels::Operand qkv, kernels::Operand context,
            kernels::Operand probabilities);

struct AttentionGradients {
    kernels::Operand context;
    /// The results. Those of the scores are only a by-product.
    kernels::Operand qkv;
    kernels::Operand scores;
};

void attendBackward(Device& device, const AttentionShape& shape, kernels::Operand qkv, kernels::Operand probabilities,
                    const AttentionGradients& gradients);

} // namespace shardtune
