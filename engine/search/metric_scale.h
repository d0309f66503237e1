#pragma once

#include "engine/config/config.h"

#include <optional>

namespace shardtune {

/// Between a run's metric and the length of a step.
class MetricScale {
public:
    explicit MetricScale(const Config& config);

    /// If not, the seconds below are some unknown multiple of the true ones.
    bool isKnown() const { return m_isKnown; }
    /// Nothing for a figure that cannot be a speed or a time.
    std::optional<double> secondsOf(double metric) const;
    double metricOf(double seconds) const;

private:
    bool m_isRate = true;
    bool m_isKnown = false;
    /// For a metric of 1.
    double m_seconds = 1;
};

} // namespace shardtune
