#include "engine/search/gaussian_process.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

/// Keeps a variance, or a ratio of two, positive where rounding would not.
constexpr double kLeastPositive = 1e-9;

void addMultiple(std::vector<double>& sum, std::span<const double> vector, double factor)
{
    double* target = sum.data();
    const double* source = vector.data();
    for (std::size_t index = 0, count = vector.size(); index < count; ++index) {
        target[index] += factor * source[index];
    }
}

} // namespace

double dotProduct(std::span<const double> one, std::span<const double> other)
{
    double sum = 0;
    const double* first = one.data();
    const double* second = other.data();
    for (std::size_t index = 0, count = one.size(); index < count; ++index) {
        sum += first[index] * second[index];
    }
    return sum;
}

double GaussianProcess::Pull::gainOfAdding(double variance) const
{
    const double growth = std::max(1 + variance * precision, kLeastPositive);
    return (variance * weight * weight / growth - std::log(growth)) / 2;
}

void GaussianProcess::add(double value, std::span<const double> covariances, double variance)
{
    // The inverse of a bordered matrix, by its Schur complement.
    std::vector<double> border = solve(covariances);
    const double unexplained = std::max(variance - dotProduct(covariances, border), kLeastPositive);
    border.push_back(-1);
    m_inverse.emplace_back();
    for (std::vector<double>& row : m_inverse) {
        row.resize(m_inverse.size());
    }
    m_values.push_back(value);
    m_logDeterminant += std::log(unexplained);
    addOuterProduct(border, 1 / unexplained);
}

void GaussianProcess::setValue(std::size_t row, double value)
{
    addMultiple(m_weights, m_inverse[row], value - m_values[row]);
    m_values[row] = value;
}

void GaussianProcess::addVariance(std::span<const std::size_t> rows, double variance)
{
    // The Sherman-Morrison formula.
    std::vector<double> direction(m_values.size());
    for (const std::size_t row : rows) {
        addMultiple(direction, m_inverse[row], 1);
    }
    const double growth = std::max(1 + variance * pullOn(rows).precision, kLeastPositive);
    m_logDeterminant += std::log(growth);
    addOuterProduct(direction, -variance / growth);
}

GaussianProcess::Pull GaussianProcess::pullOn(std::span<const std::size_t> rows) const
{
    Pull pull;
    for (const std::size_t row : rows) {
        pull.weight += m_weights[row];
        for (const std::size_t column : rows) {
            pull.precision += m_inverse[row][column];
        }
    }
    return pull;
}

double GaussianProcess::logEvidence() const
{
    return -(dotProduct(m_values, m_weights) + m_logDeterminant) / 2;
}

std::vector<double> GaussianProcess::solve(std::span<const double> vector) const
{
    std::vector<double> product(m_inverse.size());
    for (std::size_t row = 0; row < product.size(); ++row) {
        addMultiple(product, m_inverse[row], vector[row]);
    }
    return product;
}

void GaussianProcess::addOuterProduct(std::span<const double> vector, double factor)
{
    for (std::size_t row = 0; row < vector.size(); ++row) {
        addMultiple(m_inverse[row], vector, factor * vector[row]);
    }
    m_weights = solve(m_values);
}

} // namespace shardtune
