#pragma once

#include "engine/trial/log/metric_reader.h"
#include "engine/trial/log/step_health.h"
#include "engine/trial/log/training_phase.h"

namespace shardtune {

/// What one log line says about a step.
struct StepLine : StepHealth {
    /// It shows the progress of evaluation or of setting up, and nothing else here is set.
    bool isOtherWork = false;

    std::optional<std::int64_t> index;
    /// The index at which the log says that it will end, or 0.
    std::int64_t planned = 0;
    std::optional<ProgressBar> bar;
    /// The metric's figures under its own name, as they are written.
    std::vector<LoggedValue> figures;
    /// The first of them, or the figure that stands in for it, in the metric's unit.
    std::optional<double> value;
    /// The word that qualifies the metric's name, as in `data time` or `per-GPU tokens/s`. It points into the line.
    std::string_view label;
};

/// Nothing for a line that is about no step. It has no escape codes and only plain spaces.
std::optional<StepLine> readStepLine(std::string_view line, const MetricReader& metric);

} // namespace shardtune
