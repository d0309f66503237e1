#pragma once

#include "engine/trial/log/metric_reader.h"
#include "engine/trial/log/training_phase.h"

namespace shardtune {

/// What one log line says about a training step.
struct StepLine {
    std::optional<std::int64_t> index;
    std::optional<ProgressBar> bar;
    /// The metric's figures under its own name, as they are written.
    std::vector<LoggedValue> figures;
    /// The first of them, or the figure that stands in for it, in the metric's unit.
    std::optional<double> value;

    /// These two may be NaN or infinite.
    std::optional<double> loss;
    std::optional<double> gradientNorm;
    /// Of any of the line's training losses, auxiliary ones included.
    bool hasLossNotFinite = false;

    std::optional<double> lossScale;
    /// Megatron's count of the steps since its last line that skipped the optimizer.
    std::optional<double> skippedSinceLastLine;
    /// A figure called `skipped`, `overflow` or `found_inf`: a flag in some logs, and a total in others.
    std::optional<double> skipMark;
    /// A message that the step in progress skips the optimizer.
    bool announcesSkip = false;
};

/// Nothing for a line that is not about a training step. It has no escape codes and only plain spaces.
std::optional<StepLine> readStepLine(std::string_view line, const MetricReader& metric);

} // namespace shardtune
