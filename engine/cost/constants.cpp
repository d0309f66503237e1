#include "engine/cost/constants.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

using C = Constants;

// The name, the member, the usual value, the range, the meaning, and the freedom in the two fits.
// clang-format off
constexpr std::array kConstants = std::to_array<Constant>({
    {"gemm_efficiency", &C::gemmEfficiency, 0.8, 0.3, 0.98,
     "share of the peak that a very large GEMM reaches in a short burst", {}, {0.3, 0.15}},
    {"gemm_wave_quantization", &C::gemmWaveQuantization, 3e5, 1e3, 1e7,
     "output elements by which a GEMM's last wave of tiles is short", {1}, {1, 0.7}},
    {"gemm_extra_k", &C::gemmExtraK, 150, 10, 1000,
     "the K at which writing a GEMM's result takes as long as computing it", {0.4}, {1, 0.5}},
    {"flash_efficiency", &C::flashEfficiency, 0.6, 0.15, 0.95,
     "share of the peak in the forward pass of flash attention, at best", {}, {0.3, 0.15, 0, 0.1}},
    {"flash2_slowdown", &C::flash2Slowdown, 1, 0.8, 5,
     "time of FlashAttention 2 over that of a kernel written for the GPU", {}, {0, 1}},
    {"flash_backward", &C::flashBackward, 1.2, 0.8, 2,
     "time for a FLOP in attention's backward pass, over the forward pass's", {}, {0.3, 0.05}},
    {"flash_wave_quantization", &C::flashWaveQuantization, 1.5e6, 1e3, 1e7,
     "output elements by which attention's last wave of tiles is short", {}, {1, 0.7}},
    {"flash_short_sequence", &C::flashShortSequence, 600, 50, 3000,
     "sequence length at which flash attention has half its speed", {}, {1, 0.5}},
    {"flash_small_head", &C::flashSmallHead, 0.25, 0.01, 1,
     "extra time of flash attention on heads of 64, not 128", {}, {1, 0.5}},
    {"fp8_attention_speedup", &C::fp8AttentionSpeedup, 1.2, 1, 2,
     "speed of attention in FP8 over that in 16 bits", {}, {0.3, 0.1}},
    {"memory_efficiency", &C::memoryEfficiency, 0.85, 0.6, 0.95,
     "share of the memory's bandwidth that a kernel gets"},
    {"kernel_us", &C::kernelUs, 3, 1, 20, "time of the smallest kernel", {}, {1, 0.5}},
    {"link_efficiency", &C::linkEfficiency, 0.75, 0.4, 1.1,
     "bus bandwidth in an NVLink domain, over the links' rate", {}, {0.3, 0.1}},
    {"link_small_group", &C::linkSmallGroup, 0.35, 0.02, 3,
     "extra time in a pair of ranks, which uses fewer channels", {}, {1, 0.5}},
    {"link_call_us", &C::linkCallUs, 25, 5, 100,
     "time for a collective of a megabyte or more to reach its bandwidth", {}, {1, 0.5}},
    {"link_hop_us", &C::linkHopUs, 1.5, 0.1, 100, "one step of a ring in an NVLink domain", {}, {1, 0.5}},

    {"sustained_rate", &C::sustainedRate, 0.9, 0.4, 1.25,
     "the tensor cores' rate under the power limit, over that of a burst", {0.1, 0.08, 0.07, 0.04}},
    {"fp8_efficiency", &C::fp8Efficiency, 1, 0.4, 1.4,
     "an FP8 GEMM's sustained share of its peak, over a 16-bit one's", {0.15, 0.08}},
    {"fp4_efficiency", &C::fp4Efficiency, 0.9, 0.3, 1.4, "the same for FP4", {0.15, 0.08}},
    {"straggle", &C::straggle, 0.007, 2e-4, 0.04,
     "share lost to the slowest GPU, for each doubling of their number", {0.5, 0, 0, 0.3}},
    {"kernel_gap_us", &C::kernelGapUs, 3, 0.1, 40, "idle time between two operations outside a CUDA graph", {0.55}},
    {"attention_factor", &C::attentionFactor, 1, 0.6, 2.5,
     "time of flash attention in training, over the timed kernel's", {0.07, 0, 0.35, 0.05}},
    {"score_traffic", &C::scoreTraffic, 1.3, 0.6, 5,
     "bytes that plain attention moves, over the least", {0.2, 0, 0.5}},
    {"eager_score_traffic", &C::eagerScoreTraffic, 2, 1, 5, "a further factor without a fused softmax", {0.2}},
    {"elementwise_traffic", &C::elementwiseTraffic, 1.3, 0.5, 6,
     "bytes that fused norms and activations move, over the least", {0.2, 0, 0.55}},
    {"unfused_traffic", &C::unfusedTraffic, 1.8, 1, 6,
     "a further factor for an unfused SwiGLU or a rotary embedding with copies", {0.2}},
    {"eager_norm_traffic", &C::eagerNormTraffic, 6, 1, 14, "a further factor for RMSNorm in plain PyTorch", {0.2}},
    {"loss_traffic", &C::lossTraffic, 1.2, 0.3, 6,
     "bytes that the loss moves, over the count for its kernel", {0.3, 0, 0.7}},
    {"quantize_traffic", &C::quantizeTraffic, 1.3, 0.2, 6,
     "bytes moved to quantise a GEMM's operand, over the least", {0.35}},
    {"optimizer_traffic", &C::optimizerTraffic, 1.2, 0.5, 6,
     "bytes that the optimizer step moves, over the least", {0.2}},
    {"scan_slowdown", &C::scanSlowdown, 4, 1, 20, "time for a FLOP of linear attention or Mamba, over a GEMM's"},

    {"expert_factor", &C::expertFactor, 1.1, 0.7, 3,
     "time of a grouped GEMM, over that of its experts' GEMMs one by one", {0.15}},
    {"expert_imbalance", &C::expertImbalance, 0.3, 0.01, 3,
     "extra tokens on the fullest EP rank when the router decides", {0.4}},
    {"routing_traffic", &C::routingTraffic, 1.5, 0.3, 10,
     "bytes moved to sort tokens by expert and back, over the least", {0.35}},
    {"routing_us", &C::routingUs, 150, 5, 2000, "the small kernels of each such sort", {0.55}},
    {"fused_routing", &C::fusedRouting, 0.7, 0.1, 1.5,
     "what is left of both under DeepEP or HybridEP, which sort as they send", {0.3}},

    {"launch_us", &C::launchUs, 70, 5, 300,
     "host time to launch an operation of the forward pass", {0.25, 0.15, 0.55, 0.25}},
    {"backward_launch", &C::backwardLaunch, 0.8, 0.2, 2, "a factor on that in the backward pass", {0.2}},
    {"te_launch", &C::teLaunch, 1.2, 0.3, 4, "a factor on it under Transformer Engine", {0.4}},
    {"compiled_launch", &C::compiledLaunch, 0.5, 0.1, 2, "a factor on it under torch.compile", {0.2}},
    {"quantize_launch", &C::quantizeLaunch, 0.5, 0.05, 4, "launches to quantise an operand", {0.4}},
    {"routing_launch", &C::routingLaunch, 8, 0.5, 40, "launches to sort tokens by expert, or back", {0.5}},
    {"expert_launch", &C::expertLaunch, 0.15, 0.005, 2,
     "launches for each further expert in Transformer Engine's grouped GEMM", {0.55}},
    {"collective_launch", &C::collectiveLaunch, 1, 0.1, 10, "launches for a collective", {0.4, 0, 0.7}},
    {"peer_launch_us", &C::peerLaunchUs, 6, 0.1, 100,
     "host time for each further rank of a collective, as the slowest sets the pace", {0.55}},
    {"pipeline_peer_launch_us", &C::pipelinePeerLaunchUs, 15, 0.1, 1000,
     "added to that while the host also serves a pipeline across the network", {0.55, 0, 2.5}},
    {"graph_launch", &C::graphLaunch, 0.1, 0.01, 1, "host time left in a layer's CUDA graph", {0.5}},
    {"routing_stall", &C::routingStall, 0.3, 0.01, 1,
     "share of the experts' launches that the GPU waits out, once the host has waited for the router", {0.55}},
    {"run_ahead", &C::runAhead, 0.6, 0.05, 1, "share of its lead that the host carries from layer to layer", {0.3}},
    {"launch_jitter", &C::launchJitter, 0.2, 0.01, 1,
     "unevenness of the host, which stalls a GPU that it barely leads", {0.5}},
    {"micro_batch_ms", &C::microBatchMs, 1, 0.05, 20,
     "idle time for each micro batch, such as to fetch it", {0.55}},
    {"step_ms", &C::stepMs, 8, 0.2, 500, "idle time for each step", {0.25, 0, 1.2, 0.8}},
    {"layer_step_ms", &C::layerStepMs, 0.1, 0.002, 5, "idle time for each layer in the optimizer step", {0.55}},
    {"transfer_ms", &C::transferMs, 0.2, 0.005, 10, "host time to pass a tensor to the next stage", {0.55}},

    {"tensor_traffic", &C::tensorTraffic, 1.1, 0.5, 3.5,
     "time of TP's bytes in a job, over that in nccl-tests", {0.15, 0, 0.5}},
    {"data_traffic", &C::dataTraffic, 1, 0.4, 4, "the same for gradients and weights", {0.15, 0, 0.35}},
    {"expert_traffic", &C::expertTraffic, 1.2, 0.4, 5, "the same for the experts' all-to-all", {0.2}},
    {"deepep_network", &C::deepepNetwork, 0.7, 0.3, 2,
     "time of DeepEP and HybridEP across InfiniBand or RoCE, over NCCL's for the same bytes", {0.2}},
    {"tensor_overlap", &C::tensorOverlap, 0.5, 0.05, 1,
     "share of a TP message that a weight's gradient hides in the backward pass", {0.3}},
    {"tp_overlap", &C::tpOverlap, 0.6, 0.05, 1, "share of TP's messages that TP overlap hides", {0.2}},
    {"ep_overlap", &C::epOverlap, 0.6, 0.05, 1, "share of EP's messages that another micro batch hides", {0.2}},
    {"context_overlap", &C::contextOverlap, 0.6, 0.05, 1, "share of CP's messages that attention hides", {0.3}},
    {"transfer_overlap", &C::transferOverlap, 0.6, 0.05, 1,
     "share of a pipeline transfer that an interleaved or zero-bubble schedule hides", {0.3}},
    {"data_overlap", &C::dataOverlap, 0.75, 0.1, 1,
     "share of DP and ZeRO messages that the passes can hide", {0.15}},
    {"network_efficiency", &C::networkEfficiency, 0.7, 0.1, 1,
     "bus bandwidth across InfiniBand, over the adapters' rate", {0.1, 0, 0, 0.3}},
    {"network_hop_us", &C::networkHopUs, 8, 1, 100,
     "added to each step of a ring that crosses the network", {0.4, 0, 0, 0.5}},
    {"congestion", &C::congestion, 0.04, 0.002, 0.6,
     "power of the node count by which the network slows", {0.4, 0, 0, 0.5}},
    {"roce_bandwidth", &C::roceBandwidth, 0.9, 0.3, 1.2, "bus bandwidth of RoCE, over InfiniBand's", {0.15}},
    {"efa_bandwidth", &C::efaBandwidth, 0.85, 0.3, 1.2, "bus bandwidth of EFA, over InfiniBand's", {0.3}},
    {"efa_latency", &C::efaLatency, 2, 1, 10, "latency of EFA, over InfiniBand's", {0.5}},
    {"host_rdma_bandwidth", &C::hostRdmaBandwidth, 0.5, 0.1, 1, "bus bandwidth without GPUDirect, over that with it"},
    {"tcp_gb_s", &C::tcpGbPerSecond, 6, 0.1, 50, "the most that a node's CPUs move through TCP sockets"},
    {"tcp_latency", &C::tcpLatency, 5, 1, 50, "latency of TCP sockets, over InfiniBand's"},

    {"bucket_bytes", &C::bucketBytes, 0, 0, 4, "bytes for each weight in DDP buckets that copy the gradients"},
    {"frees_gradients", &C::freesGradients, 0, 0, 1, "1 if the gradients are freed after each optimizer step"},
    {"shares_master_weights", &C::sharesMasterWeights, 0, 0, 1,
     "1 if the weights are stored once, in the type of the optimizer's state"},
    {"boundary_copies", &C::boundaryCopies, 1, 0, 8, "tensors kept at a stage's edges for each micro batch in flight"},
    {"workspace_gib", &C::workspaceGib, 0.3, 0, 4, "workspaces of the GEMM and attention libraries"},
    {"fragmentation", &C::fragmentation, 0.12, 0, 0.8, "reserved but unused, over the short-lived tensors"},
    {"expandable_fragmentation", &C::expandableFragmentation, 0.03, 0, 0.8, "the same with expandable segments"},
    {"pool_gib", &C::poolGib, 0.5, 0, 4, "reserved but unused in any case"},
    {"usable_memory", &C::usableMemory, 0.95, 0.75, 1, "share of the memory that the driver and NCCL leave"},
    {"hidden_copies_error", &C::hiddenCopiesError, 2, 0, 8,
     "tensors of the hidden size by which a layer's saved activations may be off"},
    {"memory_error", &C::memoryError, 0.1, 0, 0.3, "relative error of the rest of the memory"},

    {"cluster_error", &C::clusterError, 0.07, 0.02, 0.5, "error from an unknown cluster"},
    {"chip_error", &C::chipError, 0.2, 0.02, 0.5, "error from a GPU known only by its data sheet"},
    {"framework_error", &C::frameworkError, 0.1, 0.02, 0.5, "error from a framework without measurements"},
    {"attention_error", &C::attentionError, 0.3, 0.02, 2, "error of attention's time, unless its kernel is stated"},
    {"host_error", &C::hostError, 0.3, 0.02, 2, "error of a job on one node that the host's launches limit"},
    {"network_error", &C::networkError, 1, 0.02, 3, "error of the time on links that no benchmark has measured"},
    {"experts_error", &C::expertsError, 0.04, 0.02, 0.5, "error from a mixture of experts"},
    {"feature_error", &C::featureError, 0.03, 0.01, 0.5, "error from each feature with some measurements"},
    {"strategy_error", &C::strategyError, 0.06, 0.02, 0.5, "error of one strategy against the job's others"},
});
// clang-format on
static_assert(kConstants.size() * sizeof(double) == sizeof(Constants));

} // namespace

std::span<const Constant> allConstants()
{
    return kConstants;
}

const Constant& constantNamed(std::string_view name)
{
    const auto* constant = std::ranges::find(kConstants, name, &Constant::name);
    if (constant == kConstants.end()) {
        throw InputError(concat(printable(name), " is no constant of the cost model"));
    }
    return *constant;
}

} // namespace shardtune
