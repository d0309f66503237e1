#pragma once

#include "engine/base/csv.h"
#include "engine/base/trial_status.h"
#include "engine/config/diagnostics.h"
#include "engine/cost/inputs.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace shardtune {

// Tables of measured training runs, against which the cost model and the search are checked.
// docs/search.md describes their columns.

enum class MemoryKind { Allocated, Reserved, Process };
inline constexpr auto kMemoryKindNames = enumNames<MemoryKind>("allocated", "reserved", "nvidia-smi");

struct MeasuredRun {
    /// The index of the run's record in the table.
    std::size_t row = 0;
    Strategy strategy;
    /// Ok, Oom or Error. Empty for a row that is only to be predicted.
    std::optional<TrialStatus> status;
    std::optional<double> stepSeconds;
    std::optional<double> memoryBytes;
    MemoryKind memoryKind = MemoryKind::Reserved;
    /// The table's `memory_rank` says so, or it is of nanotron, whose benchmark reports only rank 0.
    bool memoryIsOfFirstRank = false;
};

/// The runs of one tuning problem.
struct Sweep {
    std::string name;
    CostInputs inputs;
    /// The table gives the GPU's memory size.
    bool statesMemory = false;
    std::vector<MeasuredRun> runs;
};

struct MeasuredTable {
    CsvTable cells;
    /// In order of first appearance.
    std::vector<Sweep> sweeps;
    /// Why each of the other rows cannot be priced, by the index of its record.
    std::map<std::size_t, std::string> unpriced;
};

/// Throws InputError, with the line and the column, for a malformed cell or a missing column.
MeasuredTable readMeasuredTable(const std::filesystem::path& file, Warnings& warnings, const Fit& fit = runFit());

} // namespace shardtune
