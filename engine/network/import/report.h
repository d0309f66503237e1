#pragma once

#include "engine/network/measurement.h"

#include <vector>

// What the readers of nccl-tests' text and JSON find, before anything is inferred.
namespace shardtune::nccl_tests {

inline constexpr std::size_t kMostRanks = 1 << 20;
/// In one file, over all of its runs.
inline constexpr std::size_t kMostRows = 100'000;

struct Timing {
    std::optional<double> microseconds;
    double algorithmBandwidth = 0;
    double busBandwidth = 0;
    /// The check's cell: a count of wrong elements, or before 2022-08 the largest deviation. Empty for N/A.
    std::optional<double> check;
};

struct Line {
    std::int64_t bytes = 0;
    std::int64_t count = 0;
    std::string type;
    /// Empty where the cell is blank or there is no such column.
    std::string reduction;
    std::optional<int> root;
    Timing outOfPlace;
    std::optional<Timing> inPlace;
};

enum class Period {
    /// To 2019-03, with times in milliseconds.
    Oldest,
    /// To 2022-08, with only the columns that the collective uses.
    Middle,
    Current,
};

/// One run of one test program.
struct Run {
    /// Such as "all_reduce_perf_mpi". Older output has none.
    std::string program;
    Period period = Period::Current;
    bool hasReductionColumn = false;
    /// The host of each rank of one group, as far as the output lists them.
    std::vector<std::string> hosts;
    std::string gpu;
    int ncclVersionCode = 0;
    std::vector<Line> lines;
    bool isComplete = false;
};

struct Report {
    std::vector<Run> runs;
    /// The first failure that the output reports.
    std::string failure;
    std::vector<std::string> warnings;
};

} // namespace shardtune::nccl_tests
