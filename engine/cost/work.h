#pragma once

#include "engine/program/program.h"

namespace shardtune {

/// What limits an operation's speed, and so how it is priced.
enum class WorkKind {
    Product,
    FlashAttention,
    PlainAttention,
    /// Norms, residuals and the like, on tensors of the hidden size, which only sequence parallelism splits.
    Hidden,
    Elementwise,
    Loss,
    /// Of the update, which frameworks do in a few large kernels.
    Optimizer,
    Message,
    Nothing,
};

/// An operation in the figures from which its price follows.
struct Work {
    WorkKind kind = WorkKind::Nothing;
    bool isBackward = false;
    bool isRepeat = false;
    double flops = 0;
    double bytes = 0;
    /// Of a product: the length of its sums. Of attention: the elements of its result. Of the loss: how many ranks
    /// split the vocabulary.
    double extent = 0;

    Collective collective = Collective::AllReduce;
    Group group = Group::World;
    bool overlaps = false;
};

Work workOf(const Program& program, const Op& op);

/// Whether a group's traffic is gradients and weights, and not activations.
bool isDataGroup(Group group);

} // namespace shardtune
