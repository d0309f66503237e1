#include "engine/search/suspect.h"

namespace shardtune {

bool Suspect::isPartOf(const Strategy& strategy) const
{
    if (extra) {
        return strategy.extras.valueOf(extra->name) == extra->value;
    }
    if (dimension == nullptr) {
        return true;
    }
    const int own = dimension->get(strategy);
    return takesEffect(dimension->id, strategy) && (code ? own == *code : own > 1);
}

std::vector<Suspect> suspectsIn(const Strategy& strategy, std::span<const Dimension* const> searched)
{
    std::vector<Suspect> suspects(1);
    for (const Extras::Setting& setting : strategy.extras.all()) {
        suspects.push_back({.extra = setting});
    }
    for (const Dimension* dimension : searched) {
        suspects.push_back({dimension, dimension->get(strategy)});
        if (dimension->kind == DimensionKind::Count) {
            suspects.push_back({dimension});
        }
    }
    std::erase_if(suspects, [&](const Suspect& suspect) { return !suspect.isPartOf(strategy); });
    return suspects;
}

} // namespace shardtune
