#pragma once

#include "engine/config/config.h"
#include "engine/core/loss_curve.h"
#include "engine/core/trial_status.h"
#include "engine/cost/setting.h"
#include "engine/search/forecast.h"
#include "engine/search/upcoming.h"

#include <memory>

namespace shardtune {

/// What a trial has taught.
struct Observation {
    int trial = 0;
    Strategy strategy;
    TrialStatus status = TrialStatus::Ok;
    std::optional<double> metric;
    std::optional<double> peakMemoryMib;
    /// The metric's standard error, as a fraction of it.
    double metricError = 0;
    int steadySteps = 0;
    int warmUpSteps = 0;
    /// 0 if its steps settled. Otherwise the fraction by which their time was still changing.
    double drift = 0;
    /// Of a trial that ended by itself: its last step, and that at which its log said it would end. 0 where unknown.
    std::int64_t lastStep = 0;
    std::int64_t plannedSteps = 0;
    LossCurve losses;
    /// It ran the user's own strategy, whose loss is taken to be right.
    bool isBaseline = false;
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
    /// What the search expects of it, if it has learned more than the cost model knows.
    std::optional<Forecast> forecast;
    /// The candidates passed over on the way.
    std::vector<Skip> skips;
};

/// Decides which strategy to try next. It launches nothing and knows no clock, so it can be replayed.
/// Several suggestions may be out at once, and results may be told in any order.
class Search {
public:
    virtual ~Search() = default;

    virtual Suggestion ask() = 0;
    /// Takes a candidate as if ask() had given it, also one that has been tried. Its result is to be told.
    virtual void claim(const Strategy& strategy) = 0;
    virtual void tell(const Observation& observation) = 0;
    /// The next `count` suggestions at most, if no further result changes them.
    virtual std::vector<Upcoming> upcoming(std::size_t count) const = 0;
    /// Given what a running trial has shown so far: why it need not go on, if it cannot win.
    virtual std::optional<std::string> judge(const Observation&) const { return std::nullopt; }
};

/// What is known before the first trial.
struct Knowledge {
    Survey survey;
    /// Of earlier runs of the same job on the same hardware.
    std::vector<Observation> earlier;
};

/// The search that `search_algo.name` asks for.
std::unique_ptr<Search> makeSearch(const Config& config, std::vector<Strategy> candidates,
                                   const Knowledge& knowledge = {});

} // namespace shardtune
