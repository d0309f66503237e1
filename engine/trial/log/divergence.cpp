#include "engine/trial/log/divergence.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace shardtune {
namespace {

/// One or two odd steps happen in healthy training.
constexpr std::size_t kLastingSteps = 3;

std::optional<std::string> gradientsStayBad(std::span<const Step> steps)
{
    // Under fp16 the loss scale overflows until it has come down: for long at the start, and briefly later.
    constexpr std::size_t kLongestLaterOverflow = 8;
    std::size_t bad = 0;
    std::size_t withoutLoss = 0;
    bool wasHealthy = false;
    const bool logsNorms = std::ranges::any_of(steps, [](const Step& step) { return step.gradientNorm.has_value(); });
    for (const Step& step : steps | std::views::reverse) {
        if (step.isSkipped()) {
            ++bad;
            withoutLoss += !step.isDeclaredSkipped && step.loss.value_or(0) == 0 ? 1 : 0;
        } else if (step.gradientNorm || (!logsNorms && step.value > 0)) {
            wasHealthy = true;
            break;
        }
    }
    if (withoutLoss >= kLastingSteps) {
        return fmt::format("the gradient norm was not finite in the last {} steps, and the loss was 0 or missing", bad);
    }
    if (wasHealthy && bad >= kLongestLaterOverflow) {
        return fmt::format("the last {} steps all overflowed or skipped the optimizer", bad);
    }
    return std::nullopt;
}

std::optional<std::string> lossExplodes(std::span<const Step> steps)
{
    constexpr float kGrowth = 5;
    std::vector<float> losses;
    for (const Step& step : steps) {
        if (step.loss) {
            losses.push_back(*step.loss);
        }
    }
    if (losses.size() < 2 * kLastingSteps) {
        return std::nullopt;
    }
    const float start = std::ranges::max(std::span(losses).first(kLastingSteps));
    const float end = std::ranges::min(std::span(losses).last(kLastingSteps));
    // A loss that starts near zero, as in reinforcement learning, may well grow many times over.
    if (end > kGrowth * std::max(start, 1.0F)) {
        return fmt::format("the loss grew from {:.4g} to {:.4g}", losses.front(), losses.back());
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> divergenceIn(std::span<const Step> steps)
{
    const auto cause = gradientsStayBad(steps);
    return cause ? cause : lossExplodes(steps);
}

} // namespace shardtune
