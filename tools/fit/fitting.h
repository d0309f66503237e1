#pragma once

#include "engine/cost/measured_runs.h"

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace shardtune::fit {

/// Values by the name of their chip or framework, and then of the constant.
using NamedValues = std::map<std::string, std::map<std::string_view, double>>;

struct Fit {
    NamedValues gpus;
    NamedValues frameworks;

    Constants constantsFor(const Setting& setting) const;
};

/// Starts from the stated constants alone, so that what is not among the sweeps has no part in the result.
Fit fitConstants(std::span<const Sweep* const> sweeps);

} // namespace shardtune::fit
