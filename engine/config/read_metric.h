#pragma once

#include "engine/core/metric.h"

namespace shardtune {

class Field;

/// Reads `metric_cfg`. Without a name it keeps that of `preset`, if there is one. Throws ConfigError.
std::optional<Metric> readMetric(const Field& section, const std::optional<Metric>& preset = std::nullopt);

} // namespace shardtune
