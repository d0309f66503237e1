#pragma once

#include "engine/core/strategy_columns.h"
#include "engine/history/run_groups.h"

// What each dimension does to the speed. Only strategies of the same run are ever set against each other.
namespace shardtune {

/// What else differs between the strategies from which an effect is known.
enum class EffectBasis { NothingElse, OneOther, SeveralOthers };
inline constexpr auto kEffectBasisNames = enumNames<EffectBasis>("nothing else", "one other setting", "several others");

struct ValueEffect {
    Value value;
    /// Over the dimension's reference value: 0.25 is 25% faster. The geometric mean of the pairs.
    double gain = 0;
    /// From the closest pairs that there are. The data-parallel degree takes the ranks that another degree leaves, so
    /// it does not count as a further difference.
    EffectBasis basis = EffectBasis::NothingElse;
    int pairs = 0;
    /// A trial for each strategy in those pairs.
    std::vector<TrialKey> trials;
};

struct DimensionEffect {
    StrategyColumn column;
    /// The value that was tried most.
    Value reference;
    /// The other values, in ascending order.
    std::vector<ValueEffect> values;
    /// The fastest value over the slowest, the reference included.
    double reach = 0;
};

/// For each dimension that varies within a run, the largest reach first.
std::vector<DimensionEffect> effectsOfDimensions(const RunGroup& group);

} // namespace shardtune
