#pragma once

#include <deque>
#include <optional>

namespace shardtune {

/// When a trial's steps arrived, in seconds since its start. It tells a job that hangs from one that is between steps.
class StepClock {
public:
    void noteStep(double seconds);
    /// The job has shown progress of another kind, such as evaluation.
    void noteOtherWork(double seconds) { m_lastWorkAt = seconds; }

    std::optional<double> lastStepAt() const { return m_lastStepAt; }
    /// Whether the silence since the last progress is far longer than any that the steps so far would explain.
    bool isOverdue(double seconds) const;

private:
    std::optional<double> m_lastStepAt;
    double m_lastWorkAt = 0;
    /// The latest times between two steps.
    std::deque<double> m_gaps;
};

} // namespace shardtune
