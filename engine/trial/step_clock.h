#pragma once

#include <deque>
#include <optional>

namespace shardtune {

/// When a trial's steps arrived, in seconds since its start. It tells a job that hangs from one that is between steps.
class StepClock {
public:
    void noteStep(double seconds);

    std::optional<double> lastStepAt() const { return m_lastStepAt; }
    /// Whether the silence since the last step is far longer than any that the steps so far would explain.
    bool isOverdue(double seconds) const;

private:
    std::optional<double> m_lastStepAt;
    /// The latest times between two steps.
    std::deque<double> m_gaps;
};

} // namespace shardtune
