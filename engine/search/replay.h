#pragma once

#include "engine/cost/cost_model.h"
#include "engine/cost/measured_runs.h"

#include <string>
#include <vector>

namespace shardtune {

/// The guided search on a sweep, with each run's result revealed only once it is tried.
struct Replay {
    /// Indexes into the sweep's runs: all of them, in the order tried.
    std::vector<std::size_t> order;
    /// How many trials a real run would have made.
    std::size_t trialsAtStop = 0;
};

/// The model must be of the sweep's setting.
Replay replaySweep(const Sweep& sweep, CostModel& model);

/// How well the search did, over the sweeps that have enough completed runs to tell.
class ReplayScore {
public:
    static constexpr int kLeastCompleted = 10;

    void add(const Sweep& sweep, const Replay& replay);
    /// In a sentence. Empty if no sweep counted.
    std::string summary() const;

private:
    int m_sweeps = 0;
    // Sums over the sweeps.
    double m_trialsToNearBest = 0;
    double m_bestAfterThree = 0;
    double m_earlyTrials = 0;
    double m_earlyOutOfMemory = 0;
    double m_trialsAtStop = 0;
    double m_bestAtStop = 0;
};

} // namespace shardtune
