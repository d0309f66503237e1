#pragma once

#include "tools/fit/fitting.h"

#include <filesystem>

namespace shardtune::fit {

/// The timings of GEMMs, attention and collectives in the reference data's `kernels` folder. Throws InputError.
std::vector<Evidence> evidenceOfKernels(const std::filesystem::path& folder);

} // namespace shardtune::fit
