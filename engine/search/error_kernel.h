#pragma once

#include "engine/cost/estimate.h"
#include "engine/plan/strategy.h"

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace shardtune {

/// Whether two strategies run the same kernels in the same order, and differ only in how they spread and exchange their
/// weights and gradients.
bool areSiblings(const Strategy& one, const Strategy& other);

/// A figure for each of the three parts of the cost model's error, which are scaled separately.
struct ErrorTerms {
    /// Errors whose size is taken as stated: those of features such as FP8, and of dimensions that nothing prices.
    double stated = 0;
    /// Errors that carry over to other strategies, as far as those share settings or spend their time alike.
    double shared = 0;
    /// Errors of one strategy, most of which its near-identical siblings have too.
    double own = 0;

    double dot(const ErrorTerms& other) const
    {
        return stated * other.stated + shared * other.shared + own * other.own;
    }
};

/// The covariance function of the cost model's errors in log step time, apart from the error that all candidates share.
/// `shared` and `own` are at a scale of 1, since their true scales are learned.
class ErrorKernel {
public:
    /// A weighted sum of the covariances with some candidates, in a form that is cheap to evaluate for all the others.
    class Blend;

    /// `strategyError` is the stated standard deviation of ErrorSource::Strategy.
    ErrorKernel(std::span<const Strategy> candidates, std::span<const Estimate> estimates, double strategyError);

    ErrorTerms covariance(std::size_t first, std::size_t second) const;

private:
    static constexpr std::size_t kSlopes = kTimePartNames.names.size() + 5;
    /// The linear kernel's features: each part's share of the step time, the stated errors of the network and the host,
    /// and log2 of TP, PP and micro batch size. They are scaled so that their weights have unit prior variance.
    using Slopes = std::array<float, kSlopes>;

    /// A term that partitions the candidates into classes. The members of a class share one error.
    struct Grouping {
        double ErrorTerms::* term;
        std::vector<int> classOf;
        /// By class.
        std::vector<double> variances;
    };

    void addSlopes(std::span<const Strategy> candidates, std::span<const Estimate> estimates, double strategyError);
    void addFeatures(std::span<const Strategy> candidates, std::span<const Estimate> estimates);
    /// Candidates with an equal essence form a class.
    void classify(std::span<const Strategy> candidates, double ErrorTerms::* term, double deviation,
                  const std::function<Strategy(const Strategy&)>& essenceOf);

    std::vector<Slopes> m_slopes;
    std::vector<Grouping> m_groupings;
};

class ErrorKernel::Blend {
public:
    /// The kernel must outlive it. `scales` are the variances of its three terms.
    Blend(const ErrorKernel& kernel, const ErrorTerms& scales);

    /// Adds the covariances with a candidate that has a result, each term times its weight.
    void add(std::size_t candidate, const ErrorTerms& weights);
    /// The sum for a candidate that was not added itself.
    double valueAt(std::size_t candidate) const;
    /// A rough posterior variance of the difference between two candidates, by how often their classes were added.
    double varianceBetween(std::size_t candidate, std::size_t reference) const;

private:
    struct Class {
        double sum = 0;
        int results = 0;
    };

    const ErrorKernel& m_kernel;
    ErrorTerms m_scales;
    std::array<double, kSlopes> m_slopes{};
    int m_results = 0;
    /// By grouping and class.
    std::vector<std::vector<Class>> m_classes;
};

} // namespace shardtune
