#pragma once

#include "engine/trial/log/step_series.h"

namespace shardtune {

/// How these steps show, without any other trial to compare with, that training broke down and did not recover.
/// Nothing if they do not.
std::optional<std::string> divergenceIn(std::span<const Step> steps);

} // namespace shardtune
