#pragma once

#include "engine/cost/fitted.h"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace shardtune::fit {

/// Measurements that share one set of constants.
struct Evidence {
    std::string gpuFamily;
    std::string framework;
    /// The machines that it was measured on. What is peculiar to them is fitted, and then dropped.
    std::string cluster;
    /// The constants that the fit starts from.
    std::vector<Origin> start;
    /// Their squares add up to twice the negative log likelihood. Their number must not depend on the constants.
    std::function<std::vector<double>(const Constants&)> residuals;
};

struct Outcome {
    Fit fit;
    /// The factors that were dropped, by cluster.
    std::map<std::string, Factors> clusters;
    /// Each constant that ended on a bound of its range, and for which jobs.
    std::vector<std::string> atBounds;
};

/// Finds the most probable factors on the constants, under log-normal priors about 1 whose widths are their `freedom`.
Outcome fitFactors(std::span<const Evidence> evidence, Freedom Constant::* freedom);

/// A residual with the error's sign, for Student's t with two degrees of freedom. Errors far beyond the `usual` count
/// less and less, so that a few outliers decide nothing.
double robust(double error, double usual);

} // namespace shardtune::fit
