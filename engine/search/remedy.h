#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/setting.h"

#include <functional>
#include <span>
#include <string>

namespace shardtune {

/// For a config none of whose candidates fits: how far off the leanest is, and the smallest change that would let one
/// fit. `fits` judges an estimate, and may know better than it does.
/// It predicts many wider spaces, which can take seconds, and gives up with an empty text once it `isUnwanted`.
std::string adviseOnMemory(const Config& config, const Survey& survey, std::span<const Strategy> candidates,
                           std::span<const Estimate> estimates, const std::function<bool(const Estimate&)>& fits,
                           const std::function<bool()>& isUnwanted = {});

} // namespace shardtune
