#include "engine/trial/log/running_average.h"

#include "engine/core/statistics.h"
#include "engine/trial/log/log_text.h"

#include <cmath>
#include <numeric>

namespace shardtune {
namespace {

/// Inverts an average in which each step weighs `decay` times as much as the next. `weight` is what the first time
/// counts for beyond its own step. Empty if the times cannot be such an average, because a step would have taken no
/// time.
std::vector<double> unaveraged(std::span<const double> averages, double decay, double weight = 0)
{
    std::vector<double> times;
    double sum = weight * averages.front();
    for (const double average : averages) {
        weight = 1 + decay * weight;
        times.push_back(weight * average - decay * sum);
        sum = weight * average;
        if (!(times.back() > 0)) {
            return {};
        }
    }
    return times;
}

/// For an average since the start that is rounded too coarsely for single steps, as Lightning's `0.33it/s` is: each
/// step gets the mean of the quarter of the trial before it.
std::vector<double> unaveragedOverQuarters(std::span<const double> averages)
{
    const std::size_t window = std::max<std::size_t>(1, averages.size() / 4);
    const auto totalAfter = [&](std::size_t steps) { return static_cast<double>(steps) * averages[steps - 1]; };
    std::vector<double> times(averages.begin(), averages.begin() + static_cast<std::ptrdiff_t>(window));
    for (std::size_t steps = window + 1; steps <= averages.size(); ++steps) {
        times.push_back((totalAfter(steps) - totalAfter(steps - window)) / static_cast<double>(window));
        if (!(times.back() > 0)) {
            return {};
        }
    }
    return times;
}

/// The mean distance from the median, without the first quarter of the steps and the farthest tenth of the rest. An
/// average smears a slow step over many, which then show here.
double unevennessOf(std::span<const double> times)
{
    times = times.subspan(times.size() / 4);
    const double centre = median(times);
    std::vector<double> distances;
    std::ranges::transform(times, std::back_inserter(distances), [&](double time) { return std::abs(time - centre); });
    const auto kept = distances.end() - std::ssize(distances) / 10 - 1;
    std::ranges::nth_element(distances, kept);
    return std::reduce(distances.begin(), kept) / static_cast<double>(kept - distances.begin());
}

} // namespace

bool namesRunningAverage(std::string_view metricName)
{
    const std::string name = lowerCase(metricName);
    return name == "samplespersec" || name == "train_tokens_per_second" || name == "step_avg" ||
           startsWithAnyOf(name, "runningavg", "cumulative", "overall", "global_avg");
}

std::vector<double> perStepTimes(std::span<const double> logged, bool isNamedAverage)
{
    constexpr double kSinceStart = 1;
    if (auto times = isNamedAverage && !logged.empty() ? unaveraged(logged, kSinceStart) : std::vector<double>();
        !times.empty()) {
        return times;
    }
    std::vector<double> best(logged.begin(), logged.end());
    constexpr std::size_t kFewestToTell = 6;
    // By then any average has shed the first steps.
    constexpr std::size_t kMostToTell = 10'000;
    if (logged.size() < kFewestToTell || logged.size() > kMostToTell) {
        return best;
    }
    // Inverting an average that is none multiplies the noise, so this errs towards leaving the times alone.
    constexpr double kFarMoreEven = 0.5;
    constexpr double kTqdm = 0.7;
    constexpr double kCommonSmoothing = 0.9;
    // As in `mean = 0.9 * mean + 0.1 * time`, started from the first time.
    constexpr double kFromFirstStep = 1 / (1 - kCommonSmoothing);
    double toBeat = kFarMoreEven * unevennessOf(logged);
    for (const std::vector<double>& times :
         {unaveraged(logged, kSinceStart), unaveraged(logged, kTqdm), unaveraged(logged, kCommonSmoothing),
          unaveraged(logged, kCommonSmoothing, kFromFirstStep), unaveragedOverQuarters(logged)}) {
        if (!times.empty() && unevennessOf(times) < toBeat) {
            toBeat = kFarMoreEven * unevennessOf(times);
            best = times;
        }
    }
    return best;
}

} // namespace shardtune
