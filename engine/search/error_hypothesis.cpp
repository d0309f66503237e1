#include "engine/search/error_hypothesis.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace shardtune {
namespace {

// Variances in log time.
constexpr double kVarianceOfWrongFactor = 9;
constexpr double kVarianceOfSlowdown = 0.4;
/// The script or the cluster's health may have changed since earlier runs: for all strategies, and for each.
constexpr double kVarianceOfEarlierRuns = 0.01;
constexpr double kVarianceOfEarlierResult = 0.0004;

/// The prior odds that something slows down a given strategy, or a given setting. Nothing speeds one up in that way.
constexpr double kOddsOfSlowStrategy = 0.1;
constexpr double kOddsOfSlowSetting = 0.015;

bool affects(const ErrorHypothesis::Assumed& error, const KernelColumn& column)
{
    return std::ranges::binary_search(column.grossErrors, error.index);
}

} // namespace

ErrorHypothesis::ErrorHypothesis(const Scales& scales, double logPrior, double oddsOfWrongFactor)
    : m_scales(scales),
      m_termVariances{1, scales.shared * scales.shared, scales.own * scales.own},
      m_logPrior(logPrior - std::log1p(oddsOfWrongFactor)),
      m_logOddsOfWrongFactor(std::log(oddsOfWrongFactor))
{}

double ErrorHypothesis::covariance(const ErrorTerms& terms, const KernelColumn& first, const KernelColumn& second) const
{
    double sum = m_scales.common * m_scales.common + terms.dot(m_termVariances);
    for (const Assumed& error : m_assumed) {
        sum += affects(error, first) && affects(error, second) ? error.variance : 0;
    }
    return sum;
}

std::vector<double> ErrorHypothesis::covariances(const KernelColumn& column, const SpeedResults& results) const
{
    std::vector<double> sums(column.withRows.size());
    for (std::size_t row = 0; row < sums.size(); ++row) {
        sums[row] = m_scales.common * m_scales.common + column.withRows[row].dot(m_termVariances);
    }
    for (const Assumed& error : m_assumed) {
        if (affects(error, column)) {
            for (const std::size_t row : results.grossErrors[error.index].rows) {
                sums[row] += error.variance;
            }
        }
    }
    return sums;
}

double ErrorHypothesis::noiseOf(const CandidateLaunches& row) const
{
    return (m_scales.launch * m_scales.launch + row.stepVariance) / row.count;
}

void ErrorHypothesis::learn(const SpeedResults& results, std::size_t changed, const KernelColumn& column)
{
    const std::vector<CandidateLaunches>& rows = results.rows;
    const CandidateLaunches& own = rows[changed];
    if (changed < m_noises.size()) {
        m_process.setValue(changed, own.residual);
        m_process.addVariance(std::array{changed}, noiseOf(own) - m_noises[changed]);
        m_noises[changed] = noiseOf(own);
    } else {
        std::vector<double> withOthers = covariances(column, results);
        double variance = withOthers.back() + noiseOf(own);
        withOthers.pop_back();
        if (own.isOfEarlierRun) {
            for (std::size_t row = 0; row < changed; ++row) {
                withOthers[row] += rows[row].isOfEarlierRun ? kVarianceOfEarlierRuns : 0;
            }
            variance += kVarianceOfEarlierRuns + kVarianceOfEarlierResult;
        }
        m_process.add(own.residual, withOthers, variance);
        m_noises.push_back(noiseOf(own));
    }
    // The next result takes up any revisions that are left.
    constexpr int kMostRevisions = 8;
    for (int revision = 0; revision < kMostRevisions && reviseGrossErrors(results.grossErrors); ++revision) {
    }

    m_logPosterior = m_logPrior + m_process.logEvidence();
    for (const Assumed& error : m_assumed) {
        m_logPosterior += error.logOdds;
    }
    // The process sees only the means. The scatter about them is what tells of the noise directly.
    for (const CandidateLaunches& row : rows) {
        if (row.count > 1) {
            const double variance = noiseOf(row) * row.count;
            m_logPosterior -= ((row.count - 1) * std::log(variance) + row.squares / variance) / 2;
        }
    }
}

ErrorHypothesis::Assumed ErrorHypothesis::priorOf(const GrossError& error, std::size_t index) const
{
    if (index == 0) {
        return {index, kVarianceOfWrongFactor, m_logOddsOfWrongFactor};
    }
    return {index, kVarianceOfSlowdown, std::log(error.candidate ? kOddsOfSlowStrategy : kOddsOfSlowSetting)};
}

bool ErrorHypothesis::reviseGrossErrors(std::span<const GrossError> errors)
{
    std::optional<Assumed> best;
    double bestGain = 0;
    for (std::size_t index = 0; index < errors.size(); ++index) {
        const Assumed error = priorOf(errors[index], index);
        const bool isAssumed = std::ranges::count(m_assumed, index, &Assumed::index) > 0;
        const GaussianProcess::Pull pull = m_process.pullOn(errors[index].rows);
        double gain = isAssumed ? pull.gainOfAdding(-error.variance) - error.logOdds
                                : pull.gainOfAdding(error.variance) + error.logOdds;
        // Only the job's factor can be a speed-up.
        if (index > 0 && pull.weight <= 0) {
            gain = isAssumed ? INFINITY : 0;
        }
        if (gain > bestGain) {
            best = error;
            bestGain = gain;
        }
    }
    if (!best) {
        return false;
    }
    const bool drops = std::erase_if(m_assumed, [&](const Assumed& each) { return each.index == best->index; }) > 0;
    if (!drops) {
        m_assumed.push_back(*best);
    }
    m_process.addVariance(errors[best->index].rows, drops ? -best->variance : best->variance);
    return true;
}

} // namespace shardtune
