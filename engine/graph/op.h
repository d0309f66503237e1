#pragma once

#include "engine/graph/control.h"
#include "engine/graph/tensor.h"
#include "engine/hardware/collective.h"
#include "engine/plan/action.h"
#include "engine/plan/mesh.h"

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
    Attention, ///< (qkv[, sinks]) -> context, probabilities (flash attention: their log-sum-exp). Columns are grouped
               ///< by key-value head: its queries, key, value.
    Gelu,      ///< (x) -> y
    SwiGlu,    ///< (x) -> y. Gate and value columns alternate.
    Route,     ///< (x, router) -> a row for each pair of token and chosen expert, the gates' logits
    Dispatch, ///< (rows) -> the rows for this rank's experts. It is the gradient of Return, and Return is its gradient.
    Return,   ///< (experts' rows) -> the same rows, on the ranks that they came from
    // These three stand for kernels that are only priced. The inputs are activations, followed by any weights.
    Join,      ///< (inputs) -> y. It only moves data, so its gradient needs none of the inputs.
    Pointwise, ///< (inputs) -> y, such as a gate, a short convolution or a norm for each head
    Scan,      ///< (x, weights) -> y[, saved states]. A recurrence over the sequence, as in linear attention and Mamba.
    Combine,   ///< (experts' rows, logits) -> y
    Add,       ///< (a, b) -> a + scale * b
    RowMax,    ///< (logits) -> maximum
    ExpSums,   ///< (logits, maximum, targets) -> sum of exponentials and target's logit
    CrossEntropy,     ///< (sums, maximum); loss
    ArgMax,           ///< (logits, maximum) -> token
    StorePredictions, ///< (token); predictions
    Quantize,         ///< (x) -> x rounded to 8 bits row by row, or converted to the output's type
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
    RouteGrad,     ///< (drows, x, router, dlogits) -> dx; drouter
    CombineGrad,   ///< (dy, experts' rows, logits) -> drows, dlogits
    JoinGrad,      ///< (dy) -> a gradient for each activation
    PointwiseGrad, ///< (dy, inputs) -> a gradient for each activation; those of the weights
    ScanGrad,      ///< (dy, x, weights[, saved states]) -> dx; the weights' gradients
    PositionsGrad, ///< (dy); dtable
    EmbedGrad,     ///< (dy, tokens); dtable

    Fill,       ///< () -> a tensor full of `scale`
    Randomize,  ///< () -> a weight, seeded by its name and each element's index in the unsplit tensor
    Accumulate, ///< (x); sum, which grows by scale * x
    SumSquares, ///< (gradient); sum
    PlanUpdate, ///< (sum of squares); control. Decides on clipping, skipping and the loss scale.
    AdamW,      ///< (gradient, control); weight, first moment, square root of the second moment
    Muon,       ///< (gradient, control); weight, momentum
    Wait,       ///< (tensors). Keeps them alive until their overlapped communication is over.

    AllReduce,     ///< (x) -> sum, or ; x
    ReduceScatter, ///< (whole) -> this rank's slice of the sum
    AllGather,     ///< (slice) -> whole
    AllToAll,      ///< (a share for each rank) -> a share from each
    Reduce,        ///< (x) -> the sum, on the root only
    Broadcast,     ///< (x, on the root only) -> x, or ; x
    Send,          ///< (x)
    Receive,       ///< () -> x
};

inline constexpr auto kOpKindNames = enumNames<OpKind>(
    "load_tokens", "load_targets", "embed", "add_positions", "norm", "linear", "add_bias", "rotary", "attention",
    "gelu", "swiglu", "route", "dispatch", "return", "join", "pointwise", "scan", "combine", "add", "row_max",
    "exp_sums", "cross_entropy", "arg_max", "store_predictions", "quantize", "copy", "cross_entropy_grad",
    "linear_input_grad", "linear_weight_grad", "bias_grad", "norm_grad", "rotary_grad", "attention_grad", "gelu_grad",
    "swiglu_grad", "route_grad", "combine_grad", "join_grad", "pointwise_grad", "scan_grad", "positions_grad",
    "embed_grad", "fill", "randomize", "accumulate", "sum_squares", "plan_update", "adamw", "muon", "wait",
    "all_reduce", "reduce_scatter", "all_gather", "all_to_all", "reduce", "broadcast", "send", "receive");
static_assert(kOpKindNames[OpKind::Receive] == "receive");

constexpr bool communicates(OpKind kind)
{
    return kind >= OpKind::AllReduce;
}

/// `kind` must be a communication.
Collective collectiveOf(OpKind kind);

constexpr bool multipliesMatrices(OpKind kind)
{
    return kind == OpKind::Linear || kind == OpKind::LinearInputGrad || kind == OpKind::LinearWeightGrad ||
           kind == OpKind::Attention || kind == OpKind::AttentionGrad;
}

struct AttentionSizes {
    /// Before TP splits them.
    int heads = 1;
    int keyValueHeads = 1;
    /// Of a query and a key, and of a value.
    int headSize = 1;
    int valueSize = 1;
    /// The mean number of keys that the mask leaves a query: half the sequence under a causal mask alone.
    double keysPerQuery = 1;
};

struct Routing {
    int experts = 1;
    int topK = 1;
};

/// Where an operation stands in a program.
struct Site {
    Phase phase = Phase::Forward;
    /// 0 is the embedding and 1 to L are the layers. Then come all MTP layers as one, if there are any, and the head.
    int layer = 0;
    /// The model chunk that holds the layer.
    int chunk = 0;

    bool operator==(const Site&) const = default;
};

struct Op {
    OpKind kind = OpKind::Wait;
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<TensorId> updates;
    Site site;
    double scale = 1;
    /// For AdamW under GradientSync::AllGather, which updates once per DP rank: this update's index, and their number.
    int round = 0;
    int rounds = 1;
    /// Of Recomputed: recomputing any of these modules repeats this operation.
    Flags recomputedBy = 0;
    bool isRepeat = false;
    bool lastMicroBatchOnly = false;

    /// For attention and its rotation.
    AttentionSizes attention;
    /// For the operations that take tokens to their experts and back.
    Routing routing;
    /// For a scan: the FLOPs of its forward pass for each element of its output.
    double flopsPerOutput = 0;

    // For communication. A group can have several communicators, which `ring` numbers.
    Group group = Group::World;
    int ring = 0;
    /// The peer of a point-to-point transfer, or the root of a collective, as an index into the group.
    int peer = 0;
    bool takesMaximum = false;
    /// Later operations do not wait for it unless they touch one of its tensors.
    bool overlaps = false;

    // Set by the last passes.
    double flops = 0;
    /// Bytes read and written in memory. For communication, the size of the message as nccl-tests counts it.
    std::int64_t bytes = 0;
    /// The first output takes over the memory of the first input.
    bool reusesInput = false;
    /// The tensors that are allocated just before this operation, and freed just after it.
    std::vector<TensorId> allocates;
    std::vector<TensorId> frees;

    /// Inputs, outputs and updates together.
    std::vector<TensorId> operands() const;
};

} // namespace shardtune
