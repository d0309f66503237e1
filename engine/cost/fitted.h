#pragma once

#include "engine/cost/constants.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace shardtune {

/// Factors on constants, by the constant's name.
using Factors = std::map<std::string, double, std::less<>>;

/// What a fit found. A chip or a framework has an entry, even an empty one, if the fit saw it.
struct Fit {
    Factors shared;
    std::map<std::string, Factors> gpus;
    std::map<std::string, Factors> frameworks;
};

/// From the text of a file that `shardtune-fit` wrote. Throws InputError, naming `file`.
Fit parseFit(std::string_view text, const std::string& file);

/// The fits that the program is built with: to timings of single kernels, and on top of that to training runs.
const Fit& kernelFit();
const Fit& runFit();

/// A GPU family or a framework, after those that it is `like`. It shares their presets' figures and fitted factors.
std::vector<std::string> lineageOfGpu(const std::string& family);
std::vector<std::string> lineageOfFramework(const std::string& framework);

/// Where a constant's value comes from.
struct Origin {
    double value = 0;
    /// The preset that states it, so that no fit changes it. Empty if none does.
    std::string statedBy;
    /// The presets that state a factor on it.
    std::vector<std::string> adjustedBy;
    bool isFittedToKernels = false;
    bool isFittedToRuns = false;
    /// The chips and frameworks that have a fitted factor of their own.
    std::vector<std::string> deviating;
};

/// For each of allConstants(): the usual value, times the factors of the presets and of both fits, within its range.
std::vector<Origin> originsOf(const std::string& gpuFamily, const std::string& framework, const Fit& runs = runFit(),
                              const Fit& kernels = kernelFit());
Constants constantsOf(const std::vector<Origin>& origins);

} // namespace shardtune
