#include "engine/core/strategy.h"

#include "engine/core/dimension.h"

namespace shardtune {

Recompute Strategy::recompute() const
{
    // A granularity without the switch belongs to a script that always recomputes.
    if (!useRecompute.value_or(granularity.has_value())) {
        return Recompute::None;
    }
    switch (granularity.value_or(Granularity::Full)) {
    case Granularity::CoreAttention:
        return Recompute::CoreAttention;
    case Granularity::FullAttention:
        return Recompute::FullAttention;
    case Granularity::Full:
        break;
    }
    return Recompute::Full;
}

std::size_t StrategyHash::operator()(const Strategy& strategy) const
{
    constexpr std::size_t kMultiplier = 0x9E3779B97F4A7C15;
    std::size_t hash = strategy.extras.hash();
    for (const Dimension& dimension : dimensions()) {
        hash = (hash + static_cast<std::size_t>(dimension.get(strategy))) * kMultiplier;
    }
    return hash;
}

} // namespace shardtune
