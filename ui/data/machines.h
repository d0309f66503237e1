#pragma once

#include "engine/store/benchmarks.h"

#include <set>

// Which machines a run or a benchmark uses, so that two are not put on the same devices unawares.
namespace shardtune::ui {

/// Host names in lower case, without user and domain.
using Machines = std::set<std::string>;

Machines machinesOf(const RunRecord& run);
Machines machinesOf(const BenchmarkRecord& benchmark);

/// Those that a job with this config (in JSON) would take. None if Slurm finds it nodes of its own, and nothing if
/// they cannot be told. `startsElsewhere` means that its runner would be on another machine than this.
std::optional<Machines> machinesWantedBy(const std::string& config, const std::filesystem::path& configFile,
                                         bool startsElsewhere);

/// Unknown machines may be any.
bool mayOverlap(const std::optional<Machines>& wanted, const Machines& taken);

} // namespace shardtune::ui
