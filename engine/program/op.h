#pragma once

#include "engine/core/collective.h"
#include "engine/program/control.h"
#include "engine/program/mesh.h"
#include "engine/program/tensor.h"

#include <vector>

namespace shardtune {

/// Each comment gives (inputs) -> outputs, and after a semicolon the tensors that are updated in place.
enum class OpKind {
    LoadTokens,   ///< () -> tokens
    LoadTargets,  ///< () -> the tokens that follow them
    Embed,        ///< (tokens, table) -> x
    AddPositions, ///< (x, table) -> y
    Norm,         ///< (x, gain[, bias]) -> y. LayerNorm with a bias, RMSNorm without.
    Linear,       ///< (x, weight[, bias]) -> y[, gelu(y)]. Only fusion adds the optional ones.
    AddBias,      ///< (x, bias) -> y
    Rotary,       ///< (qkv) -> qkv
    Attention,    ///< (qkv) -> context, probabilities or under flash attention their log sums. Columns go by key-value
                  ///< head: its queries, key, value.
    Gelu,         ///< (x) -> y
    SwiGlu,       ///< (x) -> y. Gate and value columns alternate.
    Route,        ///< (x, router) -> a row for each token and expert chosen, gates
    Combine,      ///< (experts' rows, gates) -> y
    Add,          ///< (a, b) -> a + scale * b
    RowMax,       ///< (logits) -> maximum
    ExpSums,      ///< (logits, maximum, targets) -> sum of exponentials and target's logit
    CrossEntropy, ///< (sums, maximum); loss
    ArgMax,       ///< (logits, maximum) -> token
    StorePredictions, ///< (token); predictions
    Quantize,         ///< (x) -> x rounded to 8 bits, row by row
    Copy,             ///< (x) -> x, converted if the types differ

    CrossEntropyGrad, ///< (logits, maximum, sums, targets, control) -> dlogits
    LinearInputGrad,  ///< (dy, weight) -> dx
    LinearWeightGrad, ///< (dy, x); dweight
    BiasGrad,         ///< (dy); dbias
    NormGrad,         ///< (dy, x, gain) -> dx; dgain[, dbias]
    RotaryGrad,       ///< (dqkv) -> dqkv
    AttentionGrad, ///< (dcontext, qkv, probabilities) -> dqkv, dscores, or (dcontext, qkv, log sums, context) -> dqkv
    GeluGrad,      ///< (dy, x) -> dx
    SwiGluGrad,    ///< (dy, x) -> dx
    RouteGrad,     ///< (drows, x, router, dgates) -> dx; drouter
    CombineGrad,   ///< (dy, experts' rows, gates) -> drows, dgates
    PositionsGrad, ///< (dy); dtable
    EmbedGrad,     ///< (dy, tokens); dtable

    Fill,       ///< () -> a tensor full of `scale`
    Randomize,  ///< () -> a weight, seeded by its name and by each element's place in the whole
    Accumulate, ///< (x); sum, which grows by scale * x
    SumSquares, ///< (gradient); sum
    PlanUpdate, ///< (sum of squares); control. Decides on clipping, skipping and the loss scale.
    AdamW,      ///< (gradient, control); weight, mean, root mean square
    Wait,       ///< (tensors). Does nothing but keep them until their communication is over.

    AllReduce,     ///< (x) -> sum, or ; x
    ReduceScatter, ///< (whole) -> this rank's slice of the sum
    AllGather,     ///< (slice) -> whole
    AllToAll,      ///< (a share for each rank) -> a share from each
    Reduce,        ///< (x) -> the sum, at the peer alone
    Broadcast,     ///< (x, at the peer alone) -> x, or ; x
    Send,          ///< (x)
    Receive,       ///< () -> x
};

inline constexpr auto kOpKindNames = enumNames<OpKind>(
    "load_tokens", "load_targets", "embed", "add_positions", "norm", "linear", "add_bias", "rotary", "attention",
    "gelu", "swiglu", "route", "combine", "add", "row_max", "exp_sums", "cross_entropy", "arg_max", "store_predictions",
    "quantize", "copy", "cross_entropy_grad", "linear_input_grad", "linear_weight_grad", "bias_grad", "norm_grad",
    "rotary_grad", "attention_grad", "gelu_grad", "swiglu_grad", "route_grad", "combine_grad", "positions_grad",
    "embed_grad", "fill", "randomize", "accumulate", "sum_squares", "plan_update", "adamw", "wait", "all_reduce",
    "reduce_scatter", "all_gather", "all_to_all", "reduce", "broadcast", "send", "receive");
static_assert(kOpKindNames[OpKind::Receive] == "receive");

constexpr bool communicates(OpKind kind)
{
    return kind >= OpKind::AllReduce;
}

/// For a kind that communicates.
Collective collectiveOf(OpKind kind);

constexpr bool multipliesMatrices(OpKind kind)
{
    return kind == OpKind::Linear || kind == OpKind::LinearInputGrad || kind == OpKind::LinearWeightGrad ||
           kind == OpKind::Attention || kind == OpKind::AttentionGrad;
}

/// When an operation runs. Startup is once a job, Prepare and Update once a step, the rest once a micro batch.
enum class Phase {
    Startup,
    Prepare,
    ReceiveActivation,
    Forward,
    SendActivation,
    ReceiveGradient,
    Backward,
    SendGradient,
    Update
};
inline constexpr auto kPhaseNames =
    enumNames<Phase>("startup", "prepare", "receive activation", "forward", "send activation", "receive gradient",
                     "backward", "send gradient", "update");

/// Where an operation stands in a program.
struct Site {
    Phase phase = Phase::Forward;
    /// 0 is the embedding, 1 to L the transformer layers, and L + 1 the head.
    int layer = 0;
    /// The pipeline's piece that holds the layer: piece p is on stage p mod pp.
    int piece = 0;

    bool operator==(const Site&) const = default;
};

struct Op {
    OpKind kind = OpKind::Wait;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<TensorId> updates;
    Site site;
    double scale = 1;
    /// For AdamW: which of a step's successive updates this is, and of how many.
    int round = 0;
    int rounds = 1;
    /// The lightest recompute setting that repeats this operation. None: no setting does.
    Recompute repeatedFrom = Recompute::None;
    bool isRepeat = false;
    bool lastMicroBatchOnly = false;

    // For communication. A communicator is a group and a ring.
    Group group = Group::World;
    int ring = 0;
    /// The other end, or the root, as an index into the group.
    int peer = 0;
    bool takesMaximum = false;
    /// Later operations do not wait for it unless they touch one of its tensors.
    bool overlaps = false;

    // Set by the last passes.
    double flops = 0;
    /// Read and written in memory. For communication, the size of the message as nccl-tests counts it.
    std::int64_t bytes = 0;
    /// The first output takes over the memory of the first input.
    bool reusesInput = false;
    /// The tensors whose lives start just before it, and end just after it.
    std::vector<TensorId> allocates;
    std::vector<TensorId> frees;

    /// Inputs, outputs and updates together.
    std::vector<TensorId> operands() const;
};

} // namespace shardtune
