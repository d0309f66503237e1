#include "engine/trial/log/running_average.h"

#include "engine/core/statistics.h"
#include "engine/trial/log/log_text.h"

namespace shardtune {
namespace {

/// Inverts an average in which each step weighs `decay` times as much as the next. Empty if the times cannot be such
/// an average, because a step would have taken no time.
std::vector<double> unaveraged(std::span<const double> averages, double decay)
{
    std::vector<double> times;
    double weight = 0;
    double sum = 0;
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
    if (auto times = isNamedAverage ? unaveraged(logged, kSinceStart) : std::vector<double>(); !times.empty()) {
        return times;
    }
    // An average shows most at the start, where it is still shedding the first steps.
    constexpr std::size_t kFewestToTell = 6;
    constexpr std::size_t kMostToTell = 200;
    const auto start = logged.first(std::min(logged.size(), kMostToTell));
    // Inverting an average that is none multiplies the noise, so this errs towards leaving the times alone.
    constexpr double kFarMoreEven = 0.5;
    double toBeat = start.size() < kFewestToTell ? 0 : kFarMoreEven * robustSpread(start);
    constexpr double kTqdm = 0.7;
    constexpr double kCommonSmoothing = 0.9;
    double best = 0;
    for (const double decay : {kSinceStart, kTqdm, kCommonSmoothing}) {
        if (const std::vector<double> times = unaveraged(start, decay);
            !times.empty() && robustSpread(times) < toBeat) {
            toBeat = kFarMoreEven * robustSpread(times);
            best = decay;
        }
    }
    const std::vector<double> times = unaveraged(logged, best);
    return times.empty() ? std::vector(logged.begin(), logged.end()) : times;
}

} // namespace shardtune
