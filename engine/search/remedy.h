#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/setting.h"

#include <functional>
#include <span>
#include <string>

namespace shardtune {

/// For a config none of whose candidates fits: how far off the leanest is, and the smallest change that would let one
/// fit. `fits` judges an estimate, and may know better than it does.
std::string adviseOnMemory(const Config& config, const Survey& survey, std::span<const Strategy> candidates,
                           const std::function<bool(const Estimate&)>& fits);

} // namespace shardtune
