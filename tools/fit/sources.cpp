#include "tools/fit/sources.h"

#include "engine/import/table_row.h"

#include <algorithm>
#include <array>

namespace shardtune::fit {
namespace {

/// The reference tables whose names start alike are by the same authors.
constexpr std::array<std::string_view, 3> kSharedPrefixes = {"vtrain", "simumax", "megatron_bridge"};

/// What the credits of a reference table say of the sweeps that have `word` in their names.
struct Fact {
    std::string_view source;
    std::string_view word;
    void (*apply)(CostInputs&);
};

constexpr std::array kFacts = {
    Fact{"nanotron", "", [](CostInputs& inputs) { inputs.machine.transport = Transport::Efa; }},
    Fact{"aws_moe", "", [](CostInputs& inputs) { inputs.machine.transport = Transport::Efa; }},
    Fact{"zero_bubble", "", [](CostInputs& inputs) { inputs.machine.transport = Transport::Roce; }},
    Fact{"llm_foundry", "a100", [](CostInputs& inputs) { inputs.machine.transport = Transport::Roce; }},
    Fact{"aleph_alpha", "-fa2rms", [](CostInputs& inputs) { inputs.job.options.kernelStack = KernelStack::Fused; }},
    Fact{"prime_rl", "-fa3", [](CostInputs& inputs) { inputs.job.options.attentionKernel = AttentionKernel::Flash3; }},
    Fact{"prime_rl", "-sft", [](CostInputs& inputs) { inputs.job.options.lossKernel = LossKernel::Fp32; }},
};

bool statesItsStrategy(const TableRow& row)
{
    return std::ranges::none_of(std::array{"mp_degree", "pp_degree", "vpp_degree", "cp_degree", "sharding_stage",
                                           "recompute", "sequence_parallel"},
                                [&](const char* column) { return row.hasColumn(column) && !row.text(column); });
}

} // namespace

Source readSource(const std::filesystem::path& file, std::span<const std::string> untimedSuffixes, const Fit& fit,
                  Warnings& warnings)
{
    MeasuredTable table = readMeasuredTable(file, warnings, fit);
    Source source{file, file.stem().string(), file.stem().string(), std::move(table.sweeps)};
    for (const std::string_view prefix : kSharedPrefixes) {
        if (source.name.starts_with(prefix)) {
            source.authors = prefix;
        }
    }
    for (Sweep& sweep : source.sweeps) {
        std::erase_if(sweep.runs, [&](const MeasuredRun& run) {
            return !statesItsStrategy(TableRow(table.cells, table.cells.records()[run.row]));
        });
        if (std::ranges::any_of(untimedSuffixes, [&](const std::string& end) { return sweep.name.ends_with(end); })) {
            for (MeasuredRun& run : sweep.runs) {
                run.stepSeconds.reset();
            }
        }
    }
    std::erase_if(source.sweeps, [](const Sweep& sweep) { return sweep.runs.empty(); });
    return source;
}

CostInputs withKnownFacts(const Source& source, const Sweep& sweep)
{
    CostInputs inputs = sweep.inputs;
    for (const Fact& fact : kFacts) {
        if (source.name == fact.source && sweep.name.find(fact.word) != std::string::npos) {
            fact.apply(inputs);
        }
    }
    return inputs;
}

bool isTimed(const MeasuredRun& run)
{
    return run.status == TrialStatus::Ok && run.stepSeconds;
}

} // namespace shardtune::fit
