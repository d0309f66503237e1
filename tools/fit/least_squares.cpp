#include "tools/fit/least_squares.h"

#include <Eigen/Cholesky>

#include <cmath>

namespace shardtune::fit {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

VectorXd residualsAt(const Problem& problem, std::size_t block, const VectorXd& values)
{
    const std::vector<double> residuals =
        problem.residuals(block, {values.data(), static_cast<std::size_t>(values.size())});
    return Eigen::Map<const VectorXd>(residuals.data(), std::ssize(residuals));
}

double costAt(const Problem& problem, const VectorXd& values)
{
    double cost = 0;
    for (std::size_t block = 0; block < problem.blocks; ++block) {
        cost += residualsAt(problem, block, values).squaredNorm();
    }
    for (Index index = 0; index < values.size(); ++index) {
        cost += std::pow(values[index] / problem.unknowns[index].deviation, 2);
    }
    return cost;
}

struct NormalEquations {
    MatrixXd curvature;
    VectorXd gradient;
};

NormalEquations linearise(const Problem& problem, const VectorXd& values)
{
    const Index count = values.size();
    NormalEquations equations{MatrixXd::Zero(count, count), VectorXd::Zero(count)};
    std::vector<std::vector<Index>> unknownsOfBlock(problem.blocks);
    for (Index index = 0; index < count; ++index) {
        for (const std::size_t block : problem.unknowns[index].blocks) {
            unknownsOfBlock[block].push_back(index);
        }
    }
    for (std::size_t block = 0; block < problem.blocks; ++block) {
        const std::vector<Index>& used = unknownsOfBlock[block];
        const VectorXd residuals = residualsAt(problem, block, values);
        MatrixXd jacobian(residuals.size(), std::ssize(used));
        for (Index column = 0; column < jacobian.cols(); ++column) {
            const double nudge = 1e-3 * problem.unknowns[used[column]].deviation;
            VectorXd nudged = values;
            nudged[used[column]] += nudge;
            jacobian.col(column) = (residualsAt(problem, block, nudged) - residuals) / nudge;
        }
        equations.curvature(used, used) += jacobian.transpose() * jacobian;
        equations.gradient(used) += jacobian.transpose() * residuals;
    }
    for (Index index = 0; index < count; ++index) {
        const Problem::Unknown& unknown = problem.unknowns[index];
        const double precision = 1 / (unknown.deviation * unknown.deviation);
        equations.gradient[index] += values[index] * precision;
        equations.curvature(index, index) += precision;
    }
    return equations;
}

} // namespace

Solution minimise(const Problem& problem)
{
    constexpr int kMostSteps = 40;
    constexpr double kMostDamping = 1e6;
    VectorXd values = VectorXd::Zero(std::ssize(problem.unknowns));
    double cost = costAt(problem, values);
    double damping = 1;
    bool isImproving = true;
    std::vector<double> evidence(problem.unknowns.size());
    for (int step = 0; step < kMostSteps && isImproving; ++step) {
        const NormalEquations equations = linearise(problem, values);
        for (Index index = 0; index < values.size(); ++index) {
            evidence[index] = equations.curvature(index, index) * std::pow(problem.unknowns[index].deviation, 2) - 1;
        }
        isImproving = false;
        for (; damping < kMostDamping; damping *= 5) {
            MatrixXd damped = equations.curvature;
            for (Index index = 0; index < values.size(); ++index) {
                damped(index, index) += damping / std::pow(problem.unknowns[index].deviation, 2);
            }
            const VectorXd next = values - damped.llt().solve(equations.gradient);
            if (const double nextCost = costAt(problem, next); nextCost < cost) {
                isImproving = nextCost < cost * (1 - 1e-3);
                values = next;
                cost = nextCost;
                damping /= 5;
                break;
            }
        }
    }
    return {{values.begin(), values.end()}, std::move(evidence)};
}

} // namespace shardtune::fit
