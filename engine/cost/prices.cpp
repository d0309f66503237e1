#include "engine/cost/prices.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

constexpr double kMicrosecond = 1e-6;

/// The straggler factor: every GPU waits for the slowest, which is slower the more GPUs there are.
double slowdownOf(const CostInputs& inputs)
{
    return 1 + inputs.constants.straggle * std::log2(inputs.machine.gpus);
}

/// The bytes that a loss kernel moves, over those of a softmax in three 16-bit passes.
double lossPassesOf(LossKernel kernel, double tensorRanks)
{
    switch (kernel) {
    case LossKernel::Fp32:
        return 4;
    case LossKernel::Gathered:
        return 4 * tensorRanks;
    case LossKernel::VocabParallel:
        return 3;
    case LossKernel::Compiled:
    case LossKernel::InPlace:
    case LossKernel::Chunked:
        break;
    }
    return 0.8;
}

} // namespace

Prices::Prices(const CostInputs& inputs)
    : m_constants(inputs.constants),
      m_machine(inputs.machine),
      m_options(inputs.job.options),
      m_secondsPerFlop(slowdownOf(inputs) / (inputs.machine.peakFlops * m_constants.sustainedRate)),
      m_secondsPerGemmFlop(m_secondsPerFlop / m_constants.gemmEfficiency),
      m_secondsPerByte(slowdownOf(inputs) / (inputs.machine.memoryRate * m_constants.memoryEfficiency)),
      m_optimizerSecondsPerByte(m_secondsPerByte * m_constants.optimizerTraffic)
{}

double Prices::kernelSeconds(const Work& work, const Execution& execution) const
{
    const Constants& c = m_constants;
    const double moving = work.bytes * m_secondsPerByte * trafficOf(work);
    double seconds = 0;
    switch (work.kind) {
    case WorkKind::Message:
    case WorkKind::Nothing:
        return 0;
    case WorkKind::Optimizer:
        return optimizerSeconds(work.bytes, work.flops);
    case WorkKind::Gemm:
        seconds = gemmSeconds(work, execution);
        break;
    case WorkKind::FlashAttention:
        seconds = std::max(moving, flashSeconds(work));
        break;
    case WorkKind::Scan:
        seconds = moving + work.flops * m_secondsPerGemmFlop * c.scanSlowdown;
        break;
    case WorkKind::Routing:
        seconds = (moving + work.flops * m_secondsPerGemmFlop + c.routingUs * kMicrosecond) *
                  (execution.dispatcher >= Dispatcher::DeepEp ? c.fusedRouting : 1);
        break;
    default:
        seconds = moving + work.flops * m_secondsPerGemmFlop;
    }
    return seconds * (work.isOfExperts ? expertLoad(execution) : 1) +
           (c.kernelUs + (execution.captures(work) ? 0 : c.kernelGapUs)) * kMicrosecond;
}

double Prices::gemmSeconds(const Work& work, const Execution& execution) const
{
    const Constants& c = m_constants;
    // A graph of the whole iteration needs a grouped GEMM that is one kernel. Otherwise each expert has its own.
    const int kernels = execution.cudaGraphs == CudaGraphs::Full ? 1 : work.matrices;
    // Roofline. M x N is padded for wave quantisation, and K for the cost of writing the result.
    const double outputs = work.flops / (2 * work.extent) + kernels * c.gemmWaveQuantization;
    const double computing = 2 * outputs * (work.extent / speedUpOf(work.type) + c.gemmExtraK) * m_secondsPerGemmFlop;
    const double seconds = std::max(work.bytes * m_secondsPerByte, computing);
    return kernels == 1 ? seconds : (seconds + (kernels - 1) * c.kernelUs * kMicrosecond) * c.expertFactor;
}

double Prices::speedUpOf(DataType type) const
{
    const Constants& c = m_constants;
    const double rate =
        type == DataType::Float4 ? m_machine.fp4Flops * c.fp4Efficiency : m_machine.fp8Flops * c.fp8Efficiency;
    const bool hasCores = isLowPrecision(type) && m_machine.fp8Flops > m_machine.peakFlops;
    return hasCores ? std::max(1.0, rate / m_machine.peakFlops) : 1;
}

double Prices::flashSeconds(const Work& work) const
{
    constexpr double kBestHeadSize = 128;
    const Constants& c = m_constants;
    const bool isBlackwell = m_machine.fp4Flops > m_machine.fp8Flops;
    const bool isFlash2 = m_options.attentionKernel == AttentionKernel::Flash2 ||
                          (m_options.attentionKernel == AttentionKernel::Sdpa && !isBlackwell);
    const double ofKernel = c.attentionFactor * (isFlash2 ? c.flash2Slowdown : 1) *
                            (work.isBackward ? c.flashBackward : 1) /
                            (m_options.fp8Attention ? c.fp8AttentionSpeedup : 1);
    const double idleCores = 1 + c.flashWaveQuantization / work.extent;
    const double maskedBlocks = 1 + c.flashShortSequence / (2 * work.keysPerQuery);
    const double smallHead = 1 + c.flashSmallHead * std::max(0.0, kBestHeadSize / work.headSize - 1);
    return work.flops * m_secondsPerFlop / c.flashEfficiency * ofKernel * idleCores * maskedBlocks * smallHead;
}

double Prices::trafficOf(const Work& work) const
{
    const Constants& c = m_constants;
    const bool isEager = m_options.kernelStack == KernelStack::Eager;
    const double unfused = isEager || m_options.kernelStack == KernelStack::Fused ? c.unfusedTraffic : 1;
    switch (work.kind) {
    case WorkKind::PlainAttention:
        return c.scoreTraffic * (isEager ? c.eagerScoreTraffic : 1);
    case WorkKind::RmsNorm:
        return c.elementwiseTraffic * (isEager ? c.eagerNormTraffic : 1);
    case WorkKind::Rotary:
        // Plain PyTorch takes two products, a negation, a concatenation and a sum.
        return c.elementwiseTraffic * unfused * (isEager ? 2 : 1);
    case WorkKind::Gate:
        return c.elementwiseTraffic * unfused;
    case WorkKind::Scan:
    case WorkKind::Elementwise:
        return c.elementwiseTraffic;
    case WorkKind::Routing:
        return c.routingTraffic;
    case WorkKind::Quantize:
        return c.quantizeTraffic;
    case WorkKind::Loss:
        return c.lossTraffic * lossPassesOf(m_options.lossKernel, work.extent);
    default:
        return 1;
    }
}

double Prices::expertLoad(const Execution& execution) const
{
    return m_options.balancedRouting ? 1 : 1 + m_constants.expertImbalance * (1 - 1.0 / execution.expertRanks);
}

double Prices::dispatchFactor(const Execution& execution, const Link& link) const
{
    // Their kernels drive the adapters themselves, which only these two transports allow.
    const bool isDirect = m_machine.transport == Transport::InfiniBand || m_machine.transport == Transport::Roce;
    return execution.dispatcher >= Dispatcher::DeepEp && link.crossesNetwork() && isDirect ? m_constants.deepepNetwork
                                                                                           : 1;
}

double Prices::hiddenShare(const Work& work) const
{
    if (!work.overlaps) {
        return 0;
    }
    return isDataGroup(work.group) ? m_constants.dataOverlap : m_constants.tensorOverlap;
}

double Prices::launchesOf(const Work& work) const
{
    const Constants& c = m_constants;
    if (work.kind == WorkKind::Message) {
        return c.collectiveLaunch;
    }
    double launches = work.kind == WorkKind::Routing ? c.routingLaunch : 1;
    launches *= work.kind == WorkKind::Quantize ? c.quantizeLaunch : 1;
    if (m_options.kernelStack == KernelStack::TransformerEngine) {
        launches *= c.teLaunch * (1 + (work.matrices - 1) * c.expertLaunch);
    } else if (m_options.kernelStack == KernelStack::Compiled) {
        launches *= c.compiledLaunch;
    }
    return launches * (work.isBackward ? c.backwardLaunch : 1);
}

double Prices::launchSeconds(const Work& work, const Execution& execution, const GroupLinks& links) const
{
    const Constants& c = m_constants;
    if (work.kind == WorkKind::Nothing || work.kind == WorkKind::Optimizer || isDataGroup(work.group) ||
        execution.cudaGraphs == CudaGraphs::Full) {
        return 0;
    }
    double microseconds = c.launchUs * launchesOf(work);
    if (work.kind == WorkKind::Message && !work.isOfExperts) {
        const double perPeer =
            c.peerLaunchUs + (linkOf(links, Group::Pipeline).crossesNetwork() ? c.pipelinePeerLaunchUs : 0);
        microseconds += perPeer * (linkOf(links, work.group).spread().ranks - 1);
    }
    return microseconds * kMicrosecond * (execution.captures(work) ? c.graphLaunch : 1);
}

double Prices::stalledShare(const Work& work) const
{
    return (work.isOfExperts || work.kind == WorkKind::Routing) && !work.isBackward ? m_constants.routingStall : 0;
}

} // namespace shardtune
