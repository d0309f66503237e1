#include "engine/search/error_kernel.h"

#include "engine/plan/dimension.h"
#include "engine/plan/strategy_columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace shardtune {
namespace {

// Standard deviations of the shared terms, as multiples of their scale.
constexpr double kOfValue = 0.3;
constexpr double kOfKind = 0.15;
constexpr double kOfLayout = 0.3;
constexpr double kOfLayerShape = 0.3;
constexpr double kOfDoubling = 0.15;
/// These two are of a part of the step, and so count by its share of the time.
constexpr double kOfCompute = 1;
constexpr double kOfOtherPart = 2.5;

// Those of the own terms.
constexpr double kOfSiblings = 0.8;
constexpr double kOfOneStrategy = 0.6;

/// The standard deviation, in log time, of a value of a dimension that the config declares and nothing prices.
constexpr double kOfUnpricedValue = 0.15;

/// All that a strategy has in common with its siblings.
Strategy withoutDataParallelChoices(Strategy strategy)
{
    const Strategy plain;
    strategy.dp = strategy.dataRanks();
    strategy.sharding = plain.sharding;
    strategy.stage = plain.stage;
    strategy.gradientSync = plain.gradientSync;
    strategy.rings = plain.rings;
    strategy.granularity = strategy.useRecompute == false ? std::nullopt : strategy.granularity;
    strategy.sequenceParallel = strategy.mp == 1 ? std::nullopt : strategy.sequenceParallel;
    return strategy;
}

/// The choices that ErrorSource::Features is about, without the sizes that they are used at.
Strategy featuresOf(const Strategy& s)
{
    return {.vpp = std::min(s.vpp, 2),
            .gradientSync = s.gradientSync,
            .cp = std::min(s.cp, 2),
            .ep = std::min(s.ep, 2),
            .recomputeModules = s.recomputed(),
            .offload = s.offload,
            .schedule = s.schedule,
            .precision = s.precision,
            .tpOverlap = s.tpOverlap,
            .epOverlap = s.epOverlap,
            .dispatcher = s.dispatcher,
            .cudaGraphs = s.cudaGraphs};
}

} // namespace

bool areSiblings(const Strategy& one, const Strategy& other)
{
    return withoutDataParallelChoices(one) == withoutDataParallelChoices(other);
}

ErrorKernel::ErrorKernel(std::span<const Strategy> candidates, std::span<const Estimate> estimates,
                         double strategyError)
{
    classify(candidates, &ErrorTerms::own, kOfSiblings, withoutDataParallelChoices);
    for (const Dimension* dimension : dimensionsVariedIn(candidates)) {
        const int usual = dimension->get(Strategy());
        classify(candidates, &ErrorTerms::shared, kOfValue, [&](const Strategy& s) {
            return Strategy{.dp = takesEffect(dimension->id, s) ? dimension->get(s) : usual};
        });
    }
    // Using a kind of parallelism at all, at any degree.
    for (const int Strategy::* degree : {&Strategy::dp, &Strategy::mp, &Strategy::pp, &Strategy::sharding}) {
        classify(candidates, &ErrorTerms::shared, kOfKind,
                 [&](const Strategy& s) { return Strategy{.dp = std::min(s.*degree, 2)}; });
    }
    for (const std::string& name : extraNamesIn(candidates)) {
        classify(candidates, &ErrorTerms::stated, kOfUnpricedValue,
                 [&](const Strategy& s) { return Strategy{.extras = Extras().with(name, s.extras.valueOf(name))}; });
    }
    classify(candidates, &ErrorTerms::shared, kOfLayout,
             [](const Strategy& s) { return Strategy{.mp = s.mp, .pp = s.pp, .vpp = s.vpp, .cp = s.cp, .ep = s.ep}; });
    classify(candidates, &ErrorTerms::shared, kOfLayerShape, [](const Strategy& s) {
        return Strategy{.mp = s.mp, .microBatch = s.microBatch, .cp = s.cp, .recomputeModules = s.recomputed()};
    });
    addFeatures(candidates, estimates);
    addSlopes(candidates, estimates, strategyError);
}

void ErrorKernel::addSlopes(std::span<const Strategy> candidates, std::span<const Estimate> estimates,
                            double strategyError)
{
    m_slopes.resize(candidates.size());
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        const Strategy& strategy = candidates[index];
        const Estimate& estimate = estimates[index];
        auto* slope = m_slopes[index].begin();
        for (const double seconds : estimate.time.figures) {
            const double deviation = slope == m_slopes[index].begin() ? kOfCompute : kOfOtherPart;
            *slope++ = static_cast<float>(deviation * seconds / estimate.stepSeconds);
        }
        for (const ErrorSource source : {ErrorSource::Network, ErrorSource::Host}) {
            *slope++ = static_cast<float>(std::sqrt(estimate.timeVariance[source]) / strategyError);
        }
        for (const int degree : {strategy.mp, strategy.pp, strategy.microBatch}) {
            *slope++ = static_cast<float>(kOfDoubling * std::log2(degree));
        }
    }
}

void ErrorKernel::addFeatures(std::span<const Strategy> candidates, std::span<const Estimate> estimates)
{
    const auto varianceOf = [](const Estimate& estimate) { return estimate.timeVariance[ErrorSource::Features]; };
    // What every candidate has is part of the error that they all share.
    const double ofTheJob = varianceOf(std::ranges::min(estimates, {}, varianceOf));
    classify(candidates, &ErrorTerms::stated, 0, featuresOf);
    Grouping& grouping = m_groupings.back();
    std::ranges::fill(grouping.variances, INFINITY);
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        double& variance = grouping.variances[grouping.classOf[index]];
        variance = std::min(variance, varianceOf(estimates[index]) - ofTheJob);
    }
}

void ErrorKernel::classify(std::span<const Strategy> candidates, double ErrorTerms::* term, double deviation,
                           const std::function<Strategy(const Strategy&)>& essenceOf)
{
    Grouping& grouping = m_groupings.emplace_back(Grouping{term});
    grouping.classOf.reserve(candidates.size());
    std::unordered_map<Strategy, int, StrategyHash> classes;
    std::optional<Strategy> previous;
    for (const Strategy& candidate : candidates) {
        const Strategy essence = essenceOf(candidate);
        grouping.classOf.push_back(essence == previous
                                       ? grouping.classOf.back()
                                       : classes.try_emplace(essence, static_cast<int>(classes.size())).first->second);
        previous = essence;
    }
    grouping.variances.resize(classes.size(), deviation * deviation);
}

ErrorTerms ErrorKernel::covariance(std::size_t first, std::size_t second) const
{
    ErrorTerms sum{.shared = std::inner_product(m_slopes[first].begin(), m_slopes[first].end(),
                                                m_slopes[second].begin(), 0.0, std::plus(), std::multiplies<double>()),
                   .own = first == second ? kOfOneStrategy * kOfOneStrategy : 0};
    for (const Grouping& grouping : m_groupings) {
        if (const int own = grouping.classOf[first]; own == grouping.classOf[second]) {
            sum.*grouping.term += grouping.variances[own];
        }
    }
    return sum;
}

ErrorKernel::Blend::Blend(const ErrorKernel& kernel, const ErrorTerms& scales) : m_kernel(kernel), m_scales(scales)
{
    for (const Grouping& grouping : kernel.m_groupings) {
        m_classes.emplace_back(grouping.variances.size());
    }
}

void ErrorKernel::Blend::add(std::size_t candidate, const ErrorTerms& weights)
{
    ++m_results;
    for (std::size_t slope = 0; slope < kSlopes; ++slope) {
        m_slopes[slope] += weights.shared * m_kernel.m_slopes[candidate][slope];
    }
    for (std::size_t index = 0; index < m_classes.size(); ++index) {
        const Grouping& grouping = m_kernel.m_groupings[index];
        const int own = grouping.classOf[candidate];
        m_classes[index][own].sum += weights.*grouping.term * grouping.variances[own];
        ++m_classes[index][own].results;
    }
}

double ErrorKernel::Blend::valueAt(std::size_t candidate) const
{
    double sum = std::inner_product(m_slopes.begin(), m_slopes.end(), m_kernel.m_slopes[candidate].begin(), 0.0);
    for (std::size_t index = 0; index < m_classes.size(); ++index) {
        sum += m_classes[index][m_kernel.m_groupings[index].classOf[candidate]].sum;
    }
    return sum;
}

double ErrorKernel::Blend::varianceBetween(std::size_t candidate, std::size_t reference) const
{
    ErrorTerms sum{.own = kOfOneStrategy * kOfOneStrategy};
    for (std::size_t slope = 0; slope < kSlopes; ++slope) {
        const double distance = m_kernel.m_slopes[candidate][slope] - m_kernel.m_slopes[reference][slope];
        sum.shared += distance * distance;
    }
    // Every result tells of the slopes, and about this many halve their variance.
    constexpr double kResultsToHalve = 2;
    sum.shared /= 1 + m_results / kResultsToHalve;
    for (std::size_t index = 0; index < m_classes.size(); ++index) {
        const Grouping& grouping = m_kernel.m_groupings[index];
        if (const int own = grouping.classOf[candidate]; own != grouping.classOf[reference]) {
            sum.*grouping.term += 2 * grouping.variances[own] / (1 + m_classes[index][own].results);
        }
    }
    return sum.dot(m_scales);
}

} // namespace shardtune
