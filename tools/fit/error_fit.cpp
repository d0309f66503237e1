#include "tools/fit/error_fit.h"

#include "engine/cost/cost_model.h"
#include "engine/cost/interval.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

namespace shardtune::fit {
namespace {

/// Too few chips and features are left out to fit theirs.
constexpr std::array kFittedErrors = {"cluster_error", "framework_error", "attention_error", "host_error",
                                      "network_error", "experts_error",   "strategy_error"};
/// Factors on the variances in Miss::variances.
using Scales = std::array<double, kFittedErrors.size() + 1>;

double varianceOf(const Miss& miss, const Scales& scales)
{
    return std::inner_product(scales.begin(), scales.end(), miss.variances.begin(), 0.0);
}

/// One round of the fixed-point iteration for variance components.
Scales improved(const Scales& scales, std::span<const Miss> misses)
{
    constexpr double kFreedom = 4;
    // Each usual value counts as much as a source does, since one source often has all the evidence on an error.
    constexpr double kPriorWeight = 20;
    Scales seen{};
    Scales expected{};
    for (const Miss& miss : misses) {
        const double variance = varianceOf(miss, scales);
        const double squared = miss.error * miss.error / variance;
        for (std::size_t index = 0; index < kFittedErrors.size(); ++index) {
            const double share = miss.weight * scales[index] * miss.variances[index] / variance;
            seen[index] += share * squared * (kFreedom + 1) / (kFreedom + squared);
            expected[index] += share;
        }
    }
    Scales next = scales;
    for (std::size_t index = 0; index < kFittedErrors.size(); ++index) {
        next[index] *= std::sqrt((seen[index] + kPriorWeight / scales[index]) / (expected[index] + kPriorWeight));
    }
    return next;
}

double shareInside(const Scales& scales, std::span<const Miss> misses)
{
    double inside = 0;
    double total = 0;
    for (const Miss& miss : misses) {
        inside += std::abs(miss.error) <= kDeviationsOfInterval * std::sqrt(varianceOf(miss, scales)) ? miss.weight : 0;
        total += miss.weight;
    }
    return inside / total;
}

} // namespace

std::vector<Miss> missesOf(const Sweep& sweep, std::span<const double> weights)
{
    CostModel model(sweep.inputs);
    std::vector<Miss> misses;
    for (std::size_t index = 0; index < sweep.runs.size(); ++index) {
        const MeasuredRun& run = sweep.runs[index];
        if (!isTimed(run)) {
            continue;
        }
        model.setConstants(sweep.inputs.constants);
        Miss miss{std::log(model.estimate(run.strategy).stepSeconds / *run.stepSeconds), weights[index]};
        Constants constants = sweep.inputs.constants;
        double left = model.estimateRoughly(run.strategy).timeVariance.total();
        for (const char* name : kFittedErrors) {
            constants.*constantNamed(name).member = 0;
            model.setConstants(constants);
            const double without = model.estimateRoughly(run.strategy).timeVariance.total();
            miss.variances.push_back(std::exchange(left, without) - without);
        }
        miss.variances.push_back(left);
        misses.push_back(std::move(miss));
    }
    return misses;
}

Factors fitErrors(std::span<const Miss> misses)
{
    if (misses.empty()) {
        return {};
    }
    constexpr int kRounds = 200;
    Scales scales;
    scales.fill(1);
    for (int round = 0; round < kRounds; ++round) {
        scales = improved(scales, misses);
    }
    // A normal interval has to be wider than the scale of Student's t to hold as much. The sources are few, so an
    // interval that is to hold nine tenths of the next one's runs has to hold a little more of theirs.
    constexpr double kShareHeld = 0.92;
    for (int round = 0; round < kRounds && shareInside(scales, misses) < kShareHeld; ++round) {
        std::for_each(scales.begin(), scales.end() - 1, [](double& scale) { scale *= 1.02; });
    }
    Factors factors;
    for (std::size_t index = 0; index < kFittedErrors.size(); ++index) {
        factors[kFittedErrors[index]] = std::sqrt(scales[index]);
    }
    return factors;
}

} // namespace shardtune::fit
