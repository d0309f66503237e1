#pragma once

#include "engine/search/error_kernel.h"
#include "engine/search/gaussian_process.h"
#include "engine/search/suspect.h"

#include <span>
#include <vector>

namespace shardtune {

/// The launches of one candidate, either in this run or in earlier ones.
struct CandidateLaunches {
    std::size_t candidate = 0;
    bool isOfEarlierRun = false;
    int count = 0;
    /// The mean of ln(measured ÷ predicted step time), and the sum of its squared deviations.
    double residual = 0;
    double squares = 0;
    /// The mean squared standard error from step-to-step noise.
    double stepVariance = 0;
};

/// An error far beyond the usual that the results may show: a factor on all step times, as from a wrong unit, or
/// something that slows down one setting or one candidate.
struct GrossError {
    /// Without a candidate, it affects all that have the suspect.
    Suspect suspect;
    std::optional<std::size_t> candidate;
    /// The rows of CandidateLaunches that it affects.
    std::vector<std::size_t> rows;
};

/// What a search has seen. The first gross error is that of the whole job.
struct SpeedResults {
    std::vector<CandidateLaunches> rows;
    std::vector<GrossError> grossErrors;
};

/// A candidate's prior covariances with itself and with each row of CandidateLaunches.
struct KernelColumn {
    std::size_t candidate = 0;
    ErrorTerms variance;
    std::vector<ErrorTerms> withRows;
    /// The indices of the gross errors that would affect it.
    std::vector<std::size_t> grossErrors;
};

/// One guess at how wrong the cost model is and how much launches vary, with the Gaussian process that follows from it.
///
/// It assumes the gross errors that are more likely than not, so that they do not pass for a model that is wrong
/// throughout.
class ErrorHypothesis {
public:
    /// All are standard deviations in log time.
    struct Scales {
        double common = 0;
        double shared = 0;
        double own = 0;
        double launch = 0;
    };

    /// `oddsOfWrongFactor` are the prior odds that all step times are off by far more than `scales.common`.
    ErrorHypothesis(const Scales& scales, double logPrior, double oddsOfWrongFactor);

    /// Takes in the row `changed`, which is new or has had another launch. `column` is that of its candidate.
    void learn(const SpeedResults& results, std::size_t changed, const KernelColumn& column);

    /// Up to a constant that all hypotheses share.
    double logPosterior() const { return m_logPosterior; }
    const Scales& scales() const { return m_scales; }
    /// The variances by which the kernel's terms are multiplied.
    const ErrorTerms& termVariances() const { return m_termVariances; }
    /// A gross error that is assumed, with its prior variance and log odds.
    struct Assumed {
        std::size_t index = 0;
        double variance = 0;
        double logOdds = 0;
    };
    const std::vector<Assumed>& assumed() const { return m_assumed; }
    const GaussianProcess& process() const { return m_process; }

    /// The prior covariance of two candidates' true errors, from the kernel's terms for them.
    double covariance(const ErrorTerms& terms, const KernelColumn& first, const KernelColumn& second) const;
    /// The same between a candidate and each row.
    std::vector<double> covariances(const KernelColumn& column, const SpeedResults& results) const;

private:
    double noiseOf(const CandidateLaunches& row) const;
    Assumed priorOf(const GrossError& error, std::size_t index) const;
    /// Assumes or drops the one gross error that raises the posterior most. False if none does.
    bool reviseGrossErrors(std::span<const GrossError> errors);

    Scales m_scales;
    ErrorTerms m_termVariances;
    double m_logPrior;
    double m_logOddsOfWrongFactor;
    GaussianProcess m_process;
    /// By row: the noise variance that the process has for it.
    std::vector<double> m_noises;
    std::vector<Assumed> m_assumed;
    double m_logPosterior = 0;
};

} // namespace shardtune
