#pragma once

#include "engine/graph/program.h"

namespace shardtune {

/// What limits an operation's speed, and so how it is priced.
enum class WorkKind {
    Gemm,
    FlashAttention,
    PlainAttention,
    /// The recurrence of linear attention or Mamba.
    Scan,
    // Plain PyTorch needs several kernels for each of the next three.
    RmsNorm,
    Rotary,
    /// A gated activation such as SwiGLU, or another small formula.
    Gate,
    /// One kernel in any stack, such as LayerNorm, GELU or a residual addition.
    Elementwise,
    /// The router, and sorting the tokens by expert and back.
    Routing,
    /// Scaling a GEMM's operand into FP8 or FP4.
    Quantize,
    Loss,
    /// The optimizer step and the handling of gradients, which frameworks do in a few large kernels.
    Optimizer,
    Message,
    Nothing,
};

/// The figures of an operation from which its time is predicted.
struct Work {
    WorkKind kind = WorkKind::Nothing;
    bool isBackward = false;
    bool isRepeat = false;
    double flops = 0;
    double bytes = 0;
    /// For a GEMM, its inner dimension K. For attention, the elements of its output. For the loss, the TP size.
    double extent = 0;
    /// For a GEMM: the type of its operands, and whether it computes a weight's gradient.
    DataType type = DataType::Float32;
    bool isWeightGradient = false;
    /// For a grouped GEMM: the experts on the rank, each with a matrix of its own.
    int matrices = 1;
    /// It runs or feeds the routed experts, so its size follows the router's choices.
    bool isOfExperts = false;
    /// For attention, as in AttentionSizes.
    int headSize = 0;
    double keysPerQuery = 0;

    Collective collective = Collective::AllReduce;
    Group group = Group::World;
    bool overlaps = false;
    /// For the all-to-all of EP: the experts that each token goes to.
    int topK = 1;
};

WorkKind workKindOf(const Program& program, const Op& op);
Work workOf(const Program& program, const Op& op);

/// Whether a group's traffic is gradients and weights, and not activations.
bool isDataGroup(Group group);

} // namespace shardtune
