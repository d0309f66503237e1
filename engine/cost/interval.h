#pragma once

#include "engine/cost/estimate.h"

#include <cmath>

namespace shardtune {

/// Nine in ten normal values lie within this many standard deviations of their mean.
inline constexpr double kDeviationsOfInterval = 1.645;

/// A predicted figure with its 90% interval.
struct Interval {
    double value = 0;
    double low = 0;
    double high = 0;

    /// The same in another unit.
    Interval times(double factor) const { return {value * factor, low * factor, high * factor}; }
};

/// `error` is the standard deviation of the figure's logarithm. So a time and a rate have the same.
inline Interval intervalOf(double value, double error)
{
    const double factor = std::exp(kDeviationsOfInterval * error);
    return {value, value / factor, value * factor};
}

/// The relative error of the peak memory, with the part that depends on the kernels.
inline double wholeMemoryErrorOf(const Estimate& estimate)
{
    return std::hypot(estimate.memoryError, estimate.kernelErrorBytes / estimate.memory.total());
}

} // namespace shardtune
