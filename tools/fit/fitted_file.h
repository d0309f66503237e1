#pragma once

#include "engine/cost/fitted.h"

#include <string>

namespace shardtune::fit {

/// The text that parseFit() reads. `fittedTo` completes the sentence "They are fitted to".
std::string fittedFileOf(const Fit& fit, const std::string& fittedTo);

/// Such as `"launch_us": 1.2, "step_ms": 0.8`.
std::string factorsText(const Factors& factors, const char* separator);

} // namespace shardtune::fit
