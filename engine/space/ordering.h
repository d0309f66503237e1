#pragma once

#include "engine/core/pattern.h"

// Each of these is stable: candidates that it does not tell apart keep their order.
namespace shardtune {

/// `schedule_prior`: matches of the first pattern lead, and later patterns break ties.
void movePriorFirst(std::span<Strategy> candidates, std::span<const Pattern> patterns);

/// `need_baseline`: the candidates most likely to fit lead, so that there is a result early.
void sortLeanestFirst(std::span<Strategy> candidates);

/// `need_baseline`, once there is a result.
void sortLargestMicroBatchFirst(std::span<Strategy> candidates);

} // namespace shardtune
