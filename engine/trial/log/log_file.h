#pragma once

#include "engine/core/metric.h"
#include "engine/trial/log/metric_summary.h"
#include "engine/trial/trial_result.h"

namespace shardtune {

struct LogReport {
    /// Every figure that a training step has under the metric's name, in file order, with those of skipped steps and
    /// the repeats from other ranks. They are in the unit of the first.
    std::vector<double> values;
    /// What a trial with this log would be ranked by.
    std::optional<MetricSummary> summary;
    LossCurve losses;
    /// `ok` if the text shows no failure.
    Verdict verdict;
};

/// Reads a finished log by its text alone. `metricName` may be empty. Throws InputError.
LogReport readLogFile(const std::filesystem::path& file, std::string_view metricName);
LogReport readLogFile(const std::filesystem::path& file, const Metric& metric);

} // namespace shardtune
