#pragma once

#include "tools/fit/fitting.h"
#include "tools/fit/sources.h"

#include <optional>

namespace shardtune::fit {

/// What a cross-validation leaves out at a time.
enum class LeftOut { Source, Framework, Model };

struct Study {
    std::vector<Source> sources;
    std::vector<std::string> untimedSuffixes;
};

/// For each source and each of its sweeps, the fold that leaves it out.
using Folds = std::vector<std::vector<std::size_t>>;

Folds foldsOf(const Study& study, LeftOut leftOut);

/// Fits the step times of all sweeps but those of one fold. The errors stay at their usual values.
Outcome fitRuns(const Study& study, const Folds& folds, std::optional<std::size_t> leftOut);

struct Validation {
    /// For each fold, a fit that has not seen it. Its errors come from how the other folds were missed.
    std::vector<Fit> fits;
    /// From how all folds were missed.
    Factors errors;
};

Validation crossValidate(const Study& study, const Folds& folds);

/// Prints the accuracy and the search of each source and each folder of them, with every sweep priced by its fold's
/// fit.
void printAccuracy(const Study& study, const Folds& folds, std::span<const Fit> fits);

} // namespace shardtune::fit
