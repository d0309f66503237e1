#pragma once

#include "engine/config/config.h"
#include "engine/core/trial_status.h"

#include <memory>

namespace shardtune {

/// What a finished trial taught.
struct Observation {
    int trial = 0;
    Strategy strategy;
    TrialStatus status = TrialStatus::Ok;
    std::optional<double> metric;
    std::optional<double> peakMemoryMib;
};

/// A candidate that was passed over because of an earlier trial.
struct Skip {
    Strategy strategy;
    std::string rule;
    int becauseOfTrial = 0;
    std::string reason;
};

struct Suggestion {
    /// Empty when the search has nothing to try now. A result still in flight may change that.
    std::optional<Strategy> strategy;
    /// Why this strategy, or why none.
    std::string reason;
    /// The candidates passed over on the way.
    std::vector<Skip> skips;
};

/// Decides which strategy to try next. It launches nothing and knows no clock, so it can be replayed.
/// Several suggestions may be out at once, and results may be told in any order.
class Search {
public:
    virtual ~Search() = default;

    virtual Suggestion ask() = 0;
    virtual void tell(const Observation& observation) = 0;
};

/// The search that `search_algo.name` asks for.
std::unique_ptr<Search> makeSearch(const Config& config, std::vector<Strategy> candidates);

} // namespace shardtune
