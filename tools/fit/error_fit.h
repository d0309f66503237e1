#pragma once

#include "engine/cost/fitted.h"
#include "tools/fit/sources.h"

#include <span>
#include <vector>

namespace shardtune::fit {

/// A run as a fit that has not seen it predicts it.
struct Miss {
    /// ln(predicted / measured).
    double error = 0;
    double weight = 0;
    /// The variance that each fitted error adds at its usual value, and last the variance from all else.
    std::vector<double> variances;
};

/// One for each timed run of a sweep. `weights` has an entry for each of its runs.
std::vector<Miss> missesOf(const Sweep& sweep, std::span<const double> weights);

/// Factors on the errors' usual values. Their proportions are the most probable under Student's t, and their common
/// scale makes the 90% interval hold that share of a new source.
Factors fitErrors(std::span<const Miss> misses);

} // namespace shardtune::fit
