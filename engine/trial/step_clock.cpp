#include "engine/trial/step_clock.h"

#include "engine/core/statistics.h"

#include <algorithm>
#include <vector>

namespace shardtune {

void StepClock::noteStep(double seconds)
{
    constexpr std::size_t kRemembered = 200;
    if (m_lastStepAt) {
        m_gaps.push_back(seconds - *m_lastStepAt);
    }
    if (m_gaps.size() > kRemembered) {
        m_gaps.pop_front();
    }
    m_lastStepAt = seconds;
}

bool StepClock::isOverdue(double seconds) const
{
    if (m_gaps.empty()) {
        return false;
    }
    // The earlier half may be warm-up.
    const std::vector<double> gaps(m_gaps.begin() + std::ssize(m_gaps) / 2, m_gaps.end());
    // However quick its steps, a job may pause for a twentieth of its time, from a second up to a minute.
    const double pause = std::clamp(seconds / 20, 1.0, 60.0);
    return seconds - std::max(*m_lastStepAt, m_lastWorkAt) >
           std::max({pause, 5 * median(gaps), 2 * std::ranges::max(gaps)});
}

} // namespace shardtune
