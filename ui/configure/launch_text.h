#pragma once

#include "engine/config/config.h"

namespace shardtune::ui {

/// A strategy's command as it would be launched, and what is changed in the copy of each file. Throws Error.
std::string launchTextOf(const Config& given, const Strategy& strategy);

} // namespace shardtune::ui
