#pragma once

#include <optional>
#include <string_view>

namespace shardtune {

/// What a log line says of a step's loss, its gradients and whether it reached the optimizer.
struct StepHealth {
    /// These two may be NaN or infinite.
    std::optional<double> loss;
    std::optional<double> gradientNorm;
    /// Where the first training loss stands, auxiliary ones included, and whether any of them is not finite.
    std::size_t lossPosition = std::string_view::npos;
    bool hasLossNotFinite = false;
    bool hasEvaluationLoss = false;

    std::optional<double> lossScale;
    /// Megatron's count of the steps since its last line that skipped the optimizer.
    std::optional<double> skippedSinceLastLine;
    /// A figure called `skipped`, `overflow` or `found_inf`: a flag in some logs, and a total in others.
    std::optional<double> skipMark;
    /// A message that the step in progress skips the optimizer.
    bool announcesSkip = false;
};

/// `hasMetric`: the line also gives the step's time.
StepHealth readStepHealth(std::string_view line, bool hasMetric);

} // namespace shardtune
