#pragma once

#include "engine/model/data_type.h"
#include "engine/model/model.h"
#include "engine/plan/kernels.h"
#include "engine/plan/strategy.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace shardtune {

enum class JobMode { Train, Evaluate, Predict };
inline constexpr auto kJobModeNames = enumNames<JobMode>("train", "evaluate", "predict");

enum class AmpLevel {
    /// GEMMs in 16 bits; weights stay fp32.
    O1,
    /// 16-bit weights, activations and gradients; the optimizer has fp32 master weights.
    O2,
    /// The optimizer is 16-bit too.
    O3,
};
inline constexpr auto kAmpLevelNames = enumNames<AmpLevel>("o1", "o2", "o3");

enum class ShardingStyle {
    /// Each rank has an equal slice of every layer, as in Megatron and FSDP.
    Flat,
    /// Each parameter belongs to one rank as a whole, as in Paddle's static parallelizer.
    Owner,
};
inline constexpr auto kShardingStyleNames = enumNames<ShardingStyle>("flat", "owner");

enum class StageSplit {
    /// Equal numbers of layers; earlier stages take the remainder.
    Even,
    /// A stage ends with the layer that takes it past its share of the weights (output head included), as in nanotron.
    ByCost,
};
inline constexpr auto kStageSplitNames = enumNames<StageSplit>("even", "by_cost");

enum class RankOrder { Paddle, ShardingFirst, Megatron };
inline constexpr auto kRankOrderNames = enumNames<RankOrder>("paddle", "sharding_first", "megatron");

/// Paddle's names for the schedule of a strategy that names none. With virtual stages, 1F1B is interleaved.
enum class UsualSchedule { OneForwardOneBackward, AllForwardThenBackward };
inline constexpr auto kUsualScheduleNames = enumNames<UsualSchedule>("1F1B", "FThenB");

/// The linear layers that get LoRA adapters: the attention's input, also its output, or every one of a layer.
enum class LoraTargets { Qkv, Qkvo, All };
inline constexpr auto kLoraTargetsNames = enumNames<LoraTargets>("qkv", "qkvo", "all");

/// How the layers' frozen matrices are stored under LoRA. QLoRA has Nf4.
enum class FrozenType { AsComputed, Int8, Nf4 };
inline constexpr auto kFrozenTypeNames = enumNames<FrozenType>("none", "int8", "nf4");

/// Muon updates the layers' matrices, and leaves the other weights to Adam.
enum class OptimizerKind { Adam, Muon };
inline constexpr auto kOptimizerNames = enumNames<OptimizerKind>("adam", "muon");

/// How a strategy is executed: what differs between frameworks, and what a user may switch.
struct ProgramOptions {
    JobMode mode = JobMode::Train;
    DataType dtype = DataType::Float32;
    AmpLevel ampLevel = AmpLevel::O2;
    /// Under o2, gradients are kept in fp32.
    bool masterGradients = true;
    /// Rounds the inputs of each linear layer to 8 bits, which changes the mathematics.
    bool quantize = false;
    /// Attention never materialises its score matrix.
    bool flashAttention = false;
    /// The default for strategies that do not set sequence parallelism.
    bool sequenceParallel = false;
    ShardingStyle shardingStyle = ShardingStyle::Flat;
    StageSplit stageSplit = StageSplit::Even;
    RankOrder rankOrder = RankOrder::Paddle;
    UsualSchedule schedule = UsualSchedule::OneForwardOneBackward;
    /// Each TP rank's shard of the vocabulary is padded to a multiple of this.
    int vocabularyMultiple = 1;
    double bucketMib = 25;
    bool overlapTensorParallel = true;
    bool overlapSharding = true;
    bool fuseLinear = true;
    double clipNorm = 1;
    double learningRate = 1e-3;
    /// The rank of LoRA's adapters, which are then the only weights that are trained. 0: no LoRA.
    int loraRank = 0;
    /// Unless it is told more, PEFT adapts only the attention's input.
    LoraTargets loraTargets = LoraTargets::Qkv;
    FrozenType frozenType = FrozenType::AsComputed;
    OptimizerKind optimizer = OptimizerKind::Adam;
    /// Of the optimizer's moments. Its copy of the weights follows `ampLevel`.
    DataType momentType = DataType::Float32;
    /// The share of the saved activations that their offload moves to the host.
    double offloadRatio = 1;
    /// The share of the weights whose optimizer state and update its offload moves to the host.
    double optimizerOffloadRatio = 1;
    /// The ZeRO stage where only the CP ranks shard: 1 in Megatron, and 3 under FSDP.
    int contextStage = 1;
    /// The highest ZeRO stage in a pipeline. FSDP keeps a stage's weights and gradients whole until the step ends.
    int pipelineStage = 3;
    /// The framework's only selective recompute is torchtitan's policy, so that is what `core_attn` runs.
    bool recomputesPerOp = false;
    // The rest only change what the cost model predicts.
    KernelStack kernelStack = KernelStack::Builtin;
    AttentionKernel attentionKernel = AttentionKernel::Cudnn;
    LossKernel lossKernel = LossKernel::InPlace;
    bool fp8Attention = false;
    /// Every expert gets the same number of tokens, as in a benchmark with forced routing or with padding.
    bool balancedRouting = false;
    /// Under ZeRO-1 and ZeRO-2, the updated weights are gathered beside the next step's first forward pass.
    bool overlapWeightGather = false;
    /// PyTorch's allocator runs with `expandable_segments:True`, and so wastes little.
    bool expandableSegments = false;

    bool operator==(const ProgramOptions&) const = default;
};

/// Everything that determines the ranks' programs.
struct Job {
    Model model;
    int globalBatch = 1;
    Strategy strategy;
    ProgramOptions options;

    /// Experts need sequence parallelism under TP, so that each rank routes other tokens.
    bool splitsSequence() const
    {
        return strategy.mp > 1 && (strategy.sequenceParallel.value_or(options.sequenceParallel) || model.hasExperts());
    }
    /// The ZeRO stage in effect; 0 if nothing is sharded.
    int shardingStage() const
    {
        const int stage = strategy.sharding > 1 ? strategy.stage : (strategy.cp > 1 ? options.contextStage : 0);
        return std::min({stage, strategy.pp > 1 ? options.pipelineStage : stage, 3});
    }
    Pipeline pipeline() const;

    bool operator==(const Job&) const = default;
};

/// The strategy as the job runs it: with the job's own settings where it has none, and the framework's own recompute.
Strategy strategyAsRun(const Strategy& strategy, const Job& job);

/// The names under which options appear in configs and on command lines.
std::vector<std::string> programOptionNames();
/// Throws InputError with what would be accepted, as in "one of o1, o2, o3".
void setProgramOption(ProgramOptions& options, std::string_view name, std::string_view text);

/// A job as the NAME=VALUE words that are passed to a worker. Options at their defaults are left out.
std::vector<std::string> encodeJob(const Job& job);
/// The inverse of encodeJob(). Throws InputError, also for an unknown name.
Job decodeJob(std::span<const std::string> words);

} // namespace shardtune
