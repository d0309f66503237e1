#include "tools/fit/kernel_evidence.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/config/gpu_presets.h"
#include "engine/cost/prices.h"
#include "engine/import/table_row.h"

#include <array>
#include <cmath>

namespace shardtune::fit {
namespace {

constexpr double kUsualKernelError = 0.08;
/// The timings of one GPU by one collection err alike, so together they count as this many.
constexpr double kTimingsOfFullWeight = 200;
/// The tables' names for the GPUs, and the presets'.
constexpr std::array kTimedGpus = {std::pair("a100_sxm", "A100"), std::pair("h100_sxm", "H100"),
                                   std::pair("h200_sxm", "H200"), std::pair("b200_sxm", "B200"),
                                   std::pair("gb200", "GB200")};

struct KernelTiming {
    Work work;
    double seconds = 0;
    /// Of a collective.
    int ranks = 1;
};

/// Timings that one set of cost inputs prices.
struct Collection {
    std::string gpu;
    std::string name;
    AttentionKernel attentionKernel = AttentionKernel::Cudnn;
    bool fp8Attention = false;

    auto operator<=>(const Collection&) const = default;
};
using Collections = std::map<Collection, std::vector<KernelTiming>>;

void forEachRow(const std::filesystem::path& file, const char* landmark,
                const std::function<void(const TableRow&)>& visit)
{
    const CsvTable table(readTextFile(file), file.string(), landmark);
    for (const CsvRecord& record : table.records()) {
        visit(TableRow(table, record));
    }
}

double figureOf(const TableRow& row, const char* column)
{
    return row.number(column).value_or(0);
}

void readGemms(const std::filesystem::path& file, const std::string& gpu, Collections& collections)
{
    // Thinner GEMMs are those of decoding. The timings in FP8 and FP4 are left out, since they include quantising the
    // input, and so are vLLM's, which are anomalous on one of the GPUs.
    constexpr double kLeastSize = 256;
    forEachRow(file, "m", [&](const TableRow& row) {
        const double m = figureOf(row, "m");
        const double n = figureOf(row, "n");
        const double k = figureOf(row, "k");
        const Work work{
            .kind = WorkKind::Gemm, .flops = 2 * m * n * k, .bytes = 2 * (m * k + n * k + m * n), .extent = k};
        for (const char* column : {"bf16_sglang_us", "bf16_trtllm_us"}) {
            if (const auto time = row.positive(column); time && std::min({m, n, k}) >= kLeastSize) {
                collections[{gpu, column}].push_back({work, *time * 1e-6});
            }
        }
    });
}

/// Causal attention, whose `tokens` are those of all sequences and heads.
Work attentionWork(double tokens, double sequence, int headSize, int valueSize, bool isBackward)
{
    return {.kind = WorkKind::FlashAttention,
            .isBackward = isBackward,
            .flops = (isBackward ? 2.5 : 1) * tokens * sequence * (headSize + valueSize),
            .extent = tokens * valueSize,
            .headSize = headSize,
            .keysPerQuery = sequence / 2};
}

void readPrefills(const std::filesystem::path& file, const std::string& gpu, Collections& collections)
{
    forEachRow(file, "seq_length", [&](const TableRow& row) {
        const double sequence = figureOf(row, "seq_length");
        const int headSize = row.required("head_dim");
        if (figureOf(row, "window_size") == 0 && headSize <= 128) {
            const double tokens = figureOf(row, "batch_size") * sequence * figureOf(row, "num_heads");
            collections[{gpu, "prefill"}].push_back(
                {attentionWork(tokens, sequence, headSize, headSize, false), figureOf(row, "time_us") * 1e-6});
        }
    });
}

void readTrainingAttention(const std::filesystem::path& file, Collections& collections)
{
    forEachRow(file, "q_seqlen", [&](const TableRow& row) {
        const double sequence = figureOf(row, "q_seqlen");
        const auto gpu = gpuReportedAs(row.text("gpu_name").value_or(""));
        if (!gpu || row.text("attn_mask") != "top_left" || row.text("sliding_window_size") ||
            row.boolean("deterministic_bwd") == true || !row.positive("time_us") ||
            sequence != figureOf(row, "kv_seqlen")) {
            return;
        }
        const bool isCudnn = row.text("backend").value_or("").ends_with("cudnn");
        const double tokens = figureOf(row, "batch_size") * sequence * figureOf(row, "num_q_heads");
        collections[{gpu->name, "training", isCudnn ? AttentionKernel::Cudnn : AttentionKernel::Flash2,
                     row.text("data_type") != "bfloat16"}]
            .push_back({attentionWork(tokens, sequence, row.required("head_dim_qk"), row.required("head_dim_vo"),
                                      row.text("pass") == "bwd"),
                        figureOf(row, "time_us") * 1e-6});
    });
}

void readCollectives(const std::filesystem::path& file, Collections& collections)
{
    // Training sends little that is smaller, and NCCL has other protocols for that.
    constexpr double kLeastBytes = 1 << 20;
    forEachRow(file, "collective", [&](const TableRow& row) {
        for (const auto& [inTable, gpu] : kTimedGpus) {
            if (row.text("gpu") == inTable && figureOf(row, "bytes") >= kLeastBytes) {
                collections[{gpu, "nccl"}].push_back(
                    {{.kind = WorkKind::Message,
                      .bytes = figureOf(row, "bytes"),
                      .collective = row.choice("collective", kCollectiveNames).value()},
                     figureOf(row, "time_us") * 1e-6,
                     row.required("num_gpus")});
            }
        }
    });
}

/// A timed kernel runs in a short burst, on one GPU and from a CUDA graph.
std::vector<double> residualsOf(CostInputs inputs, std::span<const KernelTiming> timings, const Constants& constants)
{
    inputs.constants = constants;
    inputs.constants.sustainedRate = inputs.constants.dataTraffic = 1;
    inputs.constants.straggle = 0;
    const Prices prices(inputs);
    const double scale = std::sqrt(std::min(1.0, kTimingsOfFullWeight / static_cast<double>(timings.size())));
    std::vector<double> residuals;
    for (const auto& [work, measured, ranks] : timings) {
        const double seconds = work.kind == WorkKind::Message
                                   ? Link(inputs, Group::Data, {ranks, ranks}).seconds(work.collective, work.bytes)
                                   : prices.kernelSeconds(work, {.cudaGraphs = CudaGraphs::Full});
        residuals.push_back(scale * robust(std::log(seconds / measured), kUsualKernelError));
    }
    return residuals;
}

} // namespace

std::vector<Evidence> evidenceOfKernels(const std::filesystem::path& folder)
{
    Collections collections;
    for (const auto& [inTable, gpu] : kTimedGpus) {
        readGemms(folder / concat("gemm_", inTable, ".csv"), gpu, collections);
        readPrefills(folder / concat("attention_fwd_", inTable, ".csv"), gpu, collections);
    }
    readTrainingAttention(folder / "train_cudnn_attention.csv", collections);
    readCollectives(folder / "nccl_one_node.csv", collections);

    std::vector<Evidence> evidence;
    for (auto& [collection, timings] : collections) {
        Config config{.model = {.layers = 1, .globalBatch = 1}};
        config.cluster = {.gpusPerNode = 8, .gpu = findGpuPreset(collection.gpu)};
        config.options = {.dtype = DataType::BFloat16,
                          .attentionKernel = collection.attentionKernel,
                          .fp8Attention = collection.fp8Attention};
        const CostInputs inputs = costInputsOf(config);
        // Inference has attention kernels of its own. They show the shape of the curve, and training's its height.
        evidence.push_back({inputs.gpuFamily, "generic", concat(collection.name, " on ", inputs.gpuFamily),
                            originsOf(inputs.gpuFamily, "generic", Fit(), Fit()),
                            [inputs, all = std::move(timings)](const Constants& constants) {
                                return residualsOf(inputs, all, constants);
                            }});
    }
    return evidence;
}

} // namespace shardtune::fit
