#include "engine/space/space.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/space/axes.h"
#include "engine/space/batch_probes.h"
#include "engine/space/extras_axis.h"
#include "engine/space/listed_space.h"
#include "engine/space/ordering.h"
#include "engine/space/replica_space.h"
#include "engine/space/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace shardtune {
namespace {

/// Walks the nested axes, testing each rule at the depth where it can first be decided.
class Enumeration {
public:
    Enumeration(const Config& config, const RemovalVisitor& visitRemoved)
        : m_file(config.file.string()),
          m_axes(axesOf(config)),
          m_rulesAt(m_axes.size()),
          m_visitRemoved(visitRemoved),
          m_extras(config)
    {
        const std::vector<Rule> rules = rulesOf(config);
        for (std::size_t depth = 0; depth < m_axes.size(); ++depth) {
            for (const Rule& rule : rules) {
                if (std::ranges::count(m_axes[depth].dimensions, rule.decidedBy) == 0) {
                    continue;
                }
                m_rulesAt[depth].push_back({rule.removes, m_space.removals.size()});
                m_space.removals.push_back({rule.name, rule.reason});
            }
        }
        m_space.removals.push_back({"no_effect", "it differs from an earlier candidate only in a setting that has no "
                                                 "effect, such as the stage without sharding"});
    }

    Space run()
    {
        descend(0, nullptr);
        std::erase_if(m_space.removals, [](const RuleTally& tally) { return tally.removed == 0; });
        return std::move(m_space);
    }

private:
    struct Test {
        std::function<bool(const Strategy&)> removes;
        std::size_t tally;
    };

    void descend(std::size_t depth, RuleTally* removedBy)
    {
        if (removedBy != nullptr && !m_visitRemoved) {
            removedBy->removed += strategiesFrom(depth);
            return;
        }
        if (depth == m_axes.size()) {
            finishStrategy(removedBy);
            return;
        }
        const Axis& axis = m_axes[depth];
        for (const std::vector<int>& codes : axis.options) {
            for (std::size_t index = 0; index < codes.size(); ++index) {
                dimensionOf(axis.dimensions[index]).set(m_strategy, codes[index]);
            }
            if (depth == 0) {
                m_survivors.clear();
            }
            descend(depth + 1, removedBy != nullptr ? removedBy : firstFailedRule(depth));
        }
    }

    RuleTally* firstFailedRule(std::size_t depth)
    {
        for (const Test& test : m_rulesAt[depth]) {
            if (test.removes(m_strategy)) {
                return &m_space.removals[test.tally];
            }
        }
        const bool complete = depth + 1 == m_axes.size();
        return complete && repeatsASurvivor() ? &m_space.removals.back() : nullptr;
    }

    bool repeatsASurvivor()
    {
        Strategy essence = m_strategy;
        for (const Dimension& dimension : dimensions()) {
            if (!takesEffect(dimension.id, m_strategy)) {
                dimension.set(essence, 0);
            }
        }
        return !m_survivors.insert(essence).second;
    }

    void finishStrategy(RuleTally* removedBy)
    {
        if (removedBy != nullptr) {
            ++removedBy->removed;
            m_visitRemoved(m_strategy, *removedBy);
            return;
        }
        for (const Extras& extras : m_extras.optionsFor(m_strategy)) {
            if (m_space.candidates.size() == kMaxCandidates) {
                throw InputError(fmt::format("{}: the space has more than {} candidates; narrow its ranges", m_file,
                                             formatCount(kMaxCandidates)));
            }
            m_space.candidates.emplace_back(m_strategy).extras = extras;
        }
    }

    std::int64_t strategiesFrom(std::size_t depth) const
    {
        std::int64_t count = 1;
        for (const Axis& axis : std::span(m_axes).subspan(depth)) {
            count *= std::ssize(axis.options);
        }
        return count;
    }

    std::string m_file;
    std::vector<Axis> m_axes;
    std::vector<std::vector<Test>> m_rulesAt;
    const RemovalVisitor& m_visitRemoved;
    ExtrasAxis m_extras;
    Strategy m_strategy;
    /// Of the current layout, with the settings that have no effect blanked.
    std::unordered_set<Strategy, StrategyHash> m_survivors;
    Space m_space;
};

/// Why there was nothing for the rules to remove.
std::string explainNoCombination(const Config& config)
{
    for (const auto& [id, range] : config.space.ranges) {
        if (allowedCodes(config, id).empty()) {
            Config widened = config;
            widened.space.ranges[id].form = Range::Form::Auto;
            return fmt::format("{} from {} to {} holds none of its possible values ({})", dimensionOf(id).key,
                               range.min, range.max, join(allowedCodes(widened, id), ", "));
        }
    }
    std::vector<std::string> factors;
    for (const DimensionId id :
         {DimensionId::Dp, DimensionId::Mp, DimensionId::Pp, DimensionId::Sharding, DimensionId::Cp}) {
        if (const std::vector<int> codes = allowedCodes(config, id);
            !dimensionOf(id).isExtra || codes != std::vector{1}) {
            factors.push_back(fmt::format("{} [{}]", dimensionOf(id).key, join(codes, ", ")));
        }
    }
    return fmt::format("gpu_count: no product of {} equals the {} (an absent degree is 1)", join(factors, " x "),
                       counted(config.cluster.gpus(), "GPU"));
}

} // namespace

Space buildSpace(const Config& config, const RemovalVisitor& visitRemoved)
{
    switch (config.search.algorithm) {
    case Algorithm::Customize:
        return readListedSpace(config);
    case Algorithm::DpEstimation:
        return replicaSpaceOf(config, visitRemoved);
    case Algorithm::Gbs:
        return batchProbesOf(config);
    case Algorithm::Grid:
    case Algorithm::Guided:
        break;
    }
    Space space = Enumeration(config, visitRemoved).run();
    movePriorFirst(space.candidates, config.space.prior);
    if (config.space.needBaseline) {
        sortLeanestFirst(space.candidates);
    }
    return space;
}

void requireCandidates(const Space& space, const Config& config)
{
    if (!space.candidates.empty()) {
        return;
    }
    std::string message = config.file.string() + ": no strategy is left to try";
    if (space.removals.empty()) {
        message += "\n  " + explainNoCombination(config);
    }
    for (const RuleTally& tally : space.removals) {
        message += fmt::format("\n  {} removed {}: {}", tally.name, formatCount(tally.removed), tally.reason);
    }
    throw InputError(message);
}

void warnOfDoubts(const Space& space, const Config& config, Warnings& warnings)
{
    std::ranges::copy(space.doubts, std::back_inserter(warnings));
    if (config.search.algorithm != Algorithm::Grid && config.search.algorithm != Algorithm::Guided) {
        return;
    }
    for (const auto& [id, range] : config.space.ranges) {
        const Dimension& dimension = dimensionOf(id);
        // Unsharded candidates drop their spare stages by design.
        if (dimension.kind != DimensionKind::Count || id == DimensionId::Stage || space.candidates.empty()) {
            continue;
        }
        for (const int code : range.codes) {
            if (std::ranges::none_of(space.candidates, [&](const Strategy& s) { return dimension.get(s) == code; })) {
                warnings.push_back(
                    fmt::format("{}: {} lists {}, which no candidate has", config.file.string(), dimension.key, code));
            }
        }
    }
}

} // namespace shardtune
