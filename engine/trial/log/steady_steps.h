#pragma once

#include <span>
#include <vector>

// Finds the part of a trial that stands for a long training. docs/trials.md has the method.
namespace shardtune {

struct SteadySteps {
    /// Their times, without a lone pause.
    std::vector<double> times;
    /// How many steps came before them.
    std::size_t warmUp = 0;
    /// 0 if the steps settled. Otherwise the fraction by which their time was still rising, or if negative falling.
    double drift = 0;
};

/// There must be a time, and all must be positive.
SteadySteps findSteadySteps(std::span<const double> times);

/// How many readings come before the level at which they end, be they times or speeds. There must be one.
std::size_t countWarmUp(std::span<const double> readings);

} // namespace shardtune
