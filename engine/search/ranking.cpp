#include "engine/search/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <unordered_map>

namespace shardtune {
namespace {

/// The two-sided 95% critical value of Student's t distribution.
double criticalValue(int degreesOfFreedom)
{
    constexpr std::array kFirst = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31};
    return degreesOfFreedom <= std::ssize(kFirst) ? kFirst.at(degreesOfFreedom - 1) : 1.96 + 2.7 / degreesOfFreedom;
}

double relativeDifference(double value, double reference)
{
    return value == reference ? 0 : std::abs((value - reference) / reference);
}

} // namespace

bool Ranking::isWithinNoise(const Contender& other) const
{
    const Contender& leader = contenders.front();
    if (!leader.leavesHeadroom || !other.leavesHeadroom) {
        return false;
    }
    if (leader.estimate && other.estimate) {
        return other.estimate->chanceToLead >= kChanceOfATie;
    }
    const double lead = relativeDifference(other.metric, leader.metric);
    const double overLaunches = std::sqrt(1.0 / leader.launches + 1.0 / other.launches);
    if (launchSpread && leader.launches > 1 && other.launches > 1) {
        return lead <= criticalValue(repeats) * *launchSpread * overLaunches;
    }
    // Without repeats, assume a spread. Steady steps do not show how launches differ by nodes, clocks and neighbours.
    constexpr double kUsualLaunchSpread = 0.02;
    const double spread = std::max(launchSpread.value_or(0), kUsualLaunchSpread);
    return lead <= 2 * std::hypot(spread * overLaunches, leader.metricError, other.metricError);
}

Ranking rankLaunches(std::span<const LaunchResult> launches, const Metric& metric,
                     std::optional<double> allowedMemoryMib, std::span<const StrategyEstimate> estimates)
{
    std::vector<std::vector<const LaunchResult*>> byStrategy;
    std::unordered_map<Strategy, std::size_t, StrategyHash> indexOf;
    for (const LaunchResult& launch : launches) {
        const std::size_t index = indexOf.try_emplace(launch.strategy, indexOf.size()).first->second;
        byStrategy.resize(indexOf.size());
        byStrategy[index].push_back(&launch);
    }

    Ranking ranking;
    double squares = 0;
    for (const std::vector<const LaunchResult*>& own : byStrategy) {
        Contender contender{own.front()->strategy, static_cast<int>(own.size())};
        for (const LaunchResult* launch : own) {
            contender.metric += launch->metric / contender.launches;
            contender.metricError = std::max(contender.metricError, launch->metricError);
            contender.peakMemoryMib = std::max(contender.peakMemoryMib, launch->peakMemoryMib.value_or(0));
        }
        for (const LaunchResult* launch : own) {
            squares += std::pow(relativeDifference(launch->metric, contender.metric), 2);
        }
        contender.firstTrial = std::ranges::min(own, {}, &LaunchResult::trial)->trial;
        contender.figure = contender.metric;
        if (const auto found = std::ranges::find(estimates, contender.firstTrial, &StrategyEstimate::trial);
            found != estimates.end()) {
            contender.estimate = *found;
            contender.figure *= std::exp(metric.maximize ? -found->luck : found->luck);
        }
        const auto distance = [&](const LaunchResult* launch) { return std::abs(launch->metric - contender.figure); };
        contender.typicalTrial = std::ranges::min(own, {}, distance)->trial;
        contender.leavesHeadroom = !allowedMemoryMib || contender.peakMemoryMib <= *allowedMemoryMib;
        ranking.repeats += contender.launches - 1;
        ranking.contenders.push_back(contender);
    }
    if (ranking.repeats > 0) {
        ranking.launchSpread = std::sqrt(squares / ranking.repeats);
    }
    std::ranges::stable_sort(ranking.contenders, [&](const Contender& one, const Contender& other) {
        if (one.leavesHeadroom != other.leavesHeadroom) {
            return one.leavesHeadroom;
        }
        return one.leavesHeadroom ? metric.isBetter(one.figure, other.figure) : one.peakMemoryMib < other.peakMemoryMib;
    });
    return ranking;
}

} // namespace shardtune
