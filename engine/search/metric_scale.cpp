#include "engine/search/metric_scale.h"

#include <cmath>

namespace shardtune {

MetricScale::MetricScale(const Config& config)
{
    const Metric metric = config.metric.value_or(Metric());
    m_isRate = metric.maximize;
    if (metric.unit && isRate(*metric.unit) == metric.maximize) {
        const auto seconds =
            throughputOf(1, *metric.unit,
                         {config.model.globalBatch, config.model.sequenceLength, config.cluster.gpus()})
                .stepSeconds;
        m_isKnown = seconds.has_value();
        m_seconds = seconds.value_or(1);
    }
}

std::optional<double> MetricScale::secondsOf(double metric) const
{
    if (metric <= 0 || !std::isfinite(metric)) {
        return std::nullopt;
    }
    return m_isRate ? m_seconds / metric : m_seconds * metric;
}

double MetricScale::metricOf(double seconds) const
{
    return m_isRate ? m_seconds / seconds : seconds / m_seconds;
}

} // namespace shardtune
