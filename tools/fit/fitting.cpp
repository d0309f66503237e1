#include "tools/fit/fitting.h"

#include "engine/base/text.h"
#include "tools/fit/least_squares.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace shardtune::fit {
namespace {

using Scope = double Freedom::*;

/// What an unknown of the least-squares problem is the logarithm of.
struct Factor {
    std::size_t constant;
    Scope scope;
    std::string owner;
};

std::vector<std::string> ownersOf(const Evidence& evidence, Scope scope)
{
    if (scope == &Freedom::chip) {
        return evidence.gpuFamily.empty() ? std::vector<std::string>() : lineageOfGpu(evidence.gpuFamily);
    }
    if (scope == &Freedom::framework) {
        return evidence.framework == "generic" ? std::vector<std::string>() : lineageOfFramework(evidence.framework);
    }
    return {scope == &Freedom::cluster ? evidence.cluster : ""};
}

/// A framework that is like another is built on it, and so differs less from it than that one does from the rest.
double shareOfFreedom(Scope scope, const std::string& owner)
{
    constexpr double kOfDerivedFramework = 0.4;
    return scope == &Freedom::framework && lineageOfFramework(owner).size() > 1 ? kOfDerivedFramework : 1;
}

class Fitter {
public:
    Fitter(std::span<const Evidence> evidence, Freedom Constant::* freedom)
        : m_evidence(evidence), m_problem{.blocks = evidence.size()}, m_factorsOfBlock(evidence.size())
    {
        for (const Scope scope : {&Freedom::shared, &Freedom::chip, &Freedom::framework, &Freedom::cluster}) {
            std::map<std::string, std::vector<std::size_t>> blocksByOwner;
            for (std::size_t block = 0; block < evidence.size(); ++block) {
                for (const std::string& owner : ownersOf(evidence[block], scope)) {
                    blocksByOwner[owner].push_back(block);
                }
            }
            for (std::size_t constant = 0; constant < allConstants().size(); ++constant) {
                for (const auto& [owner, blocks] : blocksByOwner) {
                    addFactor({constant, scope, owner},
                              allConstants()[constant].*freedom.*scope * shareOfFreedom(scope, owner), blocks);
                }
            }
        }
    }

    Outcome run()
    {
        m_problem.residuals = [this](std::size_t block, std::span<const double> values) {
            return m_evidence[block].residuals(constantsAt(block, values));
        };
        const auto [values, evidenceOfFactors] = minimise(m_problem);
        Outcome outcome{.atBounds = atBounds(values)};
        for (const Evidence& evidence : m_evidence) {
            if (!evidence.gpuFamily.empty()) {
                outcome.fit.gpus[evidence.gpuFamily];
            }
            if (evidence.framework != "generic") {
                outcome.fit.frameworks[evidence.framework];
            }
        }
        for (std::size_t index = 0; index < m_factors.size(); ++index) {
            // A factor that the measurements neither moved nor pinned down is left out, so that it counts as assumed.
            constexpr double kLeastMove = 0.01;
            const Factor& factor = m_factors[index];
            const bool isPinnedDown = factor.scope == &Freedom::shared && evidenceOfFactors[index] > 1;
            if (isPinnedDown || std::abs(values[index]) > kLeastMove) {
                factorsOf(outcome, factor)[std::string(allConstants()[factor.constant].name)] = std::exp(values[index]);
            }
        }
        return outcome;
    }

private:
    void addFactor(const Factor& factor, double deviation, std::vector<std::size_t> blocks)
    {
        std::erase_if(blocks,
                      [&](std::size_t block) { return !m_evidence[block].start[factor.constant].statedBy.empty(); });
        if (deviation == 0 || blocks.empty()) {
            return;
        }
        for (const std::size_t block : blocks) {
            m_factorsOfBlock[block].push_back(m_factors.size());
        }
        m_factors.push_back(factor);
        m_problem.unknowns.push_back({deviation, std::move(blocks)});
    }

    Constants constantsAt(std::size_t block, std::span<const double> values) const
    {
        Constants constants = constantsOf(m_evidence[block].start);
        for (const std::size_t index : m_factorsOfBlock[block]) {
            constants.*allConstants()[m_factors[index].constant].member *= std::exp(values[index]);
        }
        for (const std::size_t index : m_factorsOfBlock[block]) {
            const Constant& constant = allConstants()[m_factors[index].constant];
            constants.*constant.member = std::clamp(constants.*constant.member, constant.least, constant.most);
        }
        return constants;
    }

    std::vector<std::string> atBounds(std::span<const double> values) const
    {
        constexpr double kNear = 1.01;
        std::set<std::string> found;
        for (std::size_t block = 0; block < m_evidence.size(); ++block) {
            const Constants constants = constantsAt(block, values);
            for (const std::size_t index : m_factorsOfBlock[block]) {
                const Constant& constant = allConstants()[m_factors[index].constant];
                const double value = constants.*constant.member;
                if (value < constant.least * kNear || value * kNear > constant.most) {
                    found.insert(concat(constant.name, " for ", m_evidence[block].cluster));
                }
            }
        }
        return {found.begin(), found.end()};
    }

    static Factors& factorsOf(Outcome& outcome, const Factor& factor)
    {
        if (factor.scope == &Freedom::shared) {
            return outcome.fit.shared;
        }
        if (factor.scope == &Freedom::cluster) {
            return outcome.clusters[factor.owner];
        }
        return (factor.scope == &Freedom::chip ? outcome.fit.gpus : outcome.fit.frameworks)[factor.owner];
    }

    std::span<const Evidence> m_evidence;
    Problem m_problem;
    /// One for each of the problem's unknowns.
    std::vector<Factor> m_factors;
    std::vector<std::vector<std::size_t>> m_factorsOfBlock;
};

} // namespace

Outcome fitFactors(std::span<const Evidence> evidence, Freedom Constant::* freedom)
{
    return Fitter(evidence, freedom).run();
}

double robust(double error, double usual)
{
    return std::copysign(std::sqrt(3 * std::log1p(error * error / (2 * usual * usual))), error);
}

} // namespace shardtune::fit
