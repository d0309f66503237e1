#pragma once

#include "tools/fit/fitting.h"
#include "tools/fit/sources.h"

namespace shardtune::fit {

/// For each of the source's sweeps, the weight of each of its runs; 0 without a time. Runs of one sweep or source err
/// alike, so their joint weight grows only as the square root of their number. Slow runs count less, since a search
/// has to choose among the fast ones.
std::vector<std::vector<double>> weightsOf(const Source& source);

/// The step times of the sweeps that are `wanted`. It starts from no fit to runs, so none leaks into the result.
std::vector<Evidence> evidenceOfRuns(const Source& source, const std::function<bool(const Sweep&)>& isWanted);

} // namespace shardtune::fit
