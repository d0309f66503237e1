#pragma once

#include <span>
#include <vector>

namespace shardtune {

/// A zero-mean Gaussian process, conditioned on a few values.
///
/// It keeps the inverse of the values' covariance matrix, so that every change is a rank-one update whose cost is
/// quadratic in their number.
class GaussianProcess {
public:
    /// What the other values say about the sum of some rows' weights. See pullOn().
    struct Pull {
        double weight = 0;
        double precision = 0;

        /// What addVariance() of these rows would add to logEvidence().
        double gainOfAdding(double variance) const;
    };

    /// Appends a row. `covariances` are those with the earlier rows, and `variance` includes the value's noise.
    void add(double value, std::span<const double> covariances, double variance);
    void setValue(std::size_t row, double value);
    /// Adds an error that these rows share. A negative variance takes one away.
    void addVariance(std::span<const std::size_t> rows, double variance);

    /// How strongly these rows' values ask for an error of their own. The weight is positive if they are higher than
    /// the others predict.
    Pull pullOn(std::span<const std::size_t> rows) const;
    /// The log marginal likelihood of the values, up to a constant.
    double logEvidence() const;

    /// A point's posterior mean is the dot product of these and its covariances with the rows.
    const std::vector<double>& weights() const { return m_weights; }
    /// The inverse covariance matrix times a vector.
    std::vector<double> solve(std::span<const double> vector) const;

private:
    /// Adds `factor` times the outer product of `vector` with itself to the inverse.
    void addOuterProduct(std::span<const double> vector, double factor);

    std::vector<std::vector<double>> m_inverse;
    double m_logDeterminant = 0;
    std::vector<double> m_values;
    std::vector<double> m_weights;
};

double dotProduct(std::span<const double> one, std::span<const double> other);

} // namespace shardtune
