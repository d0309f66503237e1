#pragma once

#include <functional>
#include <span>
#include <vector>

namespace shardtune::fit {

/// A sum of squares whose terms come in blocks, each of which depends on only some of the unknowns.
struct Problem {
    struct Unknown {
        /// The standard deviation of a normal prior centred on 0.
        double deviation = 1;
        std::vector<std::size_t> blocks;
    };

    std::vector<Unknown> unknowns;
    std::size_t blocks = 0;
    /// The residuals of one block. Their number must not depend on the values.
    std::function<std::vector<double>(std::size_t block, std::span<const double> values)> residuals;
};

struct Solution {
    std::vector<double> values;
    /// For each unknown, the precision that the residuals give it, over that of its prior.
    std::vector<double> evidence;
};

/// Levenberg-Marquardt. An unknown on which nothing depends stays at 0.
Solution minimise(const Problem& problem);

} // namespace shardtune::fit
