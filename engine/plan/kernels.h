#pragma once

#include "engine/base/enum_names.h"

#include <cstdint>

// Which kernels a job runs. They change its speed and memory, but not its mathematics.
namespace shardtune {

/// How the norms, activations and other small operations of a layer are run.
enum class KernelStack : std::uint8_t {
    /// The built-in trainer's, which runs the parallelizer's program as it stands.
    Builtin,
    /// Plain PyTorch: several kernels for each, with their intermediate results saved, as in Hugging Face's models.
    Eager,
    /// Hand-written kernels for the norms and the rotary embedding, such as Apex's, FlashAttention's or Liger's.
    Fused,
    /// torch.compile.
    Compiled,
    TransformerEngine,
};
inline constexpr auto kKernelStackNames =
    enumNames<KernelStack>("builtin", "eager", "fused", "compiled", "transformer_engine");

/// The kernel of flash attention.
enum class AttentionKernel : std::uint8_t {
    /// Written for Ampere, so it leaves much of a later GPU's tensor cores idle.
    Flash2,
    // These three are written for the GPU that they run on.
    Flash3,
    Flash4,
    Cudnn,
    /// PyTorch's choice: cuDNN on Blackwell, and FlashAttention 2 before.
    Sdpa,
};
inline constexpr auto kAttentionKernelNames = enumNames<AttentionKernel>("flash2", "flash3", "flash4", "cudnn", "sdpa");

/// How the cross entropy is taken.
enum class LossKernel : std::uint8_t {
    /// PyTorch's, on a copy of the logits in fp32.
    Fp32,
    /// The same, after every TP rank has gathered all logits.
    Gathered,
    /// PyTorch's under torch.compile, which keeps only the logits and their gradient.
    Compiled,
    /// Megatron's, which saves the softmax in fp32 and turns that into the gradient.
    VocabParallel,
    /// One kernel that overwrites the logits with their gradient, as Transformer Engine's and FlashAttention's do.
    InPlace,
    /// The output head and the loss run on a slice of the tokens at a time, as in Liger.
    Chunked,
};
inline constexpr auto kLossKernelNames =
    enumNames<LossKernel>("fp32", "gathered", "compiled", "vocab_parallel", "in_place", "chunked");

} // namespace shardtune
