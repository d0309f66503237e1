#pragma once

#include "engine/core/strategy.h"
#include "engine/cost/estimate.h"

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace shardtune {

/// What is believed of the candidates' step times: the predictions, corrected by a Gaussian process on their errors.
///
/// Two candidates are taken to err alike as far as they spend their time on the same things, share the value of a
/// dimension, or share a layout or the shape of their layers.
class SpeedBelief {
public:
    /// Of the logarithm of the step time.
    struct Guess {
        double mean = 0;
        double deviation = 0;
    };

    /// The candidates and estimates must outlive it. `scaleIsKnown`: results come in seconds, and not in some multiple
    /// of them.
    SpeedBelief(std::span<const Strategy> candidates, std::span<const Estimate> estimates, bool scaleIsKnown);
    ~SpeedBelief();

    /// `error` is the result's own relative standard error. An earlier run may have differed as a whole.
    void learn(std::size_t candidate, double seconds, double error, bool isOfEarlierRun);

    /// The likeliest step time. Quick enough for every candidate.
    double secondsOf(std::size_t candidate) const;
    /// As if nothing were known of it, apart from the error that all candidates share. Both need a result.
    double ownDeviationOf(std::size_t candidate) const;
    Guess guess(std::size_t candidate) const;

private:
    struct Result {
        std::size_t candidate;
        double residual;
        double variance;
        bool isOfEarlierRun;
    };
    struct Solution;

    void describeCandidates();
    void formGroupings();
    void classify(double deviation, const std::function<Strategy(const Strategy&)>& essenceOf);
    double covariance(std::size_t first, std::size_t second) const;
    void solve();
    double meanOf(std::size_t candidate) const;

    static constexpr std::size_t kSlopes = kTimePartNames.names.size() + 3;

    struct Candidate {
        double predicted;
        double ownVariance;
        /// Scaled so that their weights have unit variance.
        std::array<float, kSlopes> slopes;
    };

    /// A way to sort the candidates into classes, each of which has an error of its own.
    struct Grouping {
        double variance;
        std::vector<int> classOf;
        std::vector<double> learned;
    };

    std::span<const Strategy> m_strategies;
    std::span<const Estimate> m_estimates;
    double m_leastError;
    double m_scale;
    std::vector<Candidate> m_candidates;
    std::vector<Grouping> m_groupings;
    double m_commonVariance;
    double m_launchVariance;
    std::vector<Result> m_results;

    double m_learnedCommon = 0;
    std::array<double, kSlopes> m_learnedSlopes{};
    std::vector<double> m_learnedOwn;
    std::unique_ptr<Solution> m_solution;
};

} // namespace shardtune
