#pragma once

#include "tools/fit/fitting.h"

#include <span>
#include <string>

namespace shardtune::fit {

/// In the form of resources/presets/fitted.json.
std::string fittedFileOf(const Fit& fit, std::span<const std::string> sources);

} // namespace shardtune::fit
