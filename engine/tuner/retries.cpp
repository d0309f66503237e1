#include "engine/tuner/retries.h"

#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {

bool Retries::add(const Strategy& strategy, int lostTrial)
{
    constexpr int kMostRetries = 3;
    m_losses.push_back(strategy);
    if (std::ranges::count(m_losses, strategy) > kMostRetries) {
        return false;
    }
    m_waiting.push_back({strategy, concat("again, since trial ", lostTrial, " lost its nodes")});
    return true;
}

std::optional<Suggestion> Retries::takeNext()
{
    if (m_waiting.empty()) {
        return std::nullopt;
    }
    Suggestion next = std::move(m_waiting.front());
    m_waiting.pop_front();
    return next;
}

} // namespace shardtune
