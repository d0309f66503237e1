#include "engine/cost/kernel_memory.h"

#include "engine/cost/work.h"

namespace shardtune {

FurtherBytes furtherBytesOf(const Program& program, const Op& op)
{
    const KernelStack stack = program.job.options.kernelStack;
    if (stack == KernelStack::Builtin || op.outputs.empty()) {
        return {};
    }
    const bool isEager = stack == KernelStack::Eager;
    const auto output = static_cast<double>(program[op.outputs.back()].bytes());
    switch (workKindOf(program, op)) {
    case WorkKind::RmsNorm:
        // Its input in fp32 instead of 16 bits, and the normalised values before the gain.
        return {isEager ? 2 * output : 0};
    case WorkKind::Gate:
        // The activated gate, before it multiplies the values.
        return {isEager || stack == KernelStack::Fused ? output : 0};
    case WorkKind::PlainAttention:
        // The softmax in fp32, or else dropout's mask and output. The raw scores pass.
        return {(isEager ? 2 : 1.5) * output, output};
    case WorkKind::Routing:
        // Megatron applies the router's weights inside the experts, so it need not save the experts' outputs.
        return {op.kind == OpKind::Combine && stack == KernelStack::TransformerEngine
                    ? -static_cast<double>(program[op.inputs[0]].bytes())
                    : 0};
    default:
        return {};
    }
}

double logitCopiesOf(LossKernel kernel, int tensorRanks)
{
    // The logits, and in fp32 the log-softmax, its gradient and that of its input.
    constexpr double kInFp32 = 7;
    switch (kernel) {
    case LossKernel::Fp32:
        return kInFp32;
    case LossKernel::Gathered:
        return 1 + kInFp32 * tensorRanks;
    case LossKernel::Compiled:
    case LossKernel::VocabParallel:
        return 2;
    case LossKernel::Chunked:
        // An eighth of the tokens at a time.
        return kInFp32 / 8;
    case LossKernel::InPlace:
        break;
    }
    return 1;
}

} // namespace shardtune
