#pragma once

namespace shardtune {

/// A rival with at least this probability of being truly faster than the leader is tied with it.
inline constexpr double kChanceOfATie = 0.05;

/// A search's estimate of one strategy's true speed, from all of a run's results. The fastest of many noisy launches
/// was probably a lucky one, and the estimate takes that luck out.
struct StrategyEstimate {
    /// The number of the strategy's first completed trial.
    int trial = 0;
    /// ln(estimated ÷ measured step time), which holds in any unit. Positive if its launches were lucky.
    double luck = 0;
    /// The estimate's relative error, as a standard deviation.
    double error = 0;
    /// The probability that it is truly faster than the strategy with the best estimate.
    double chanceToLead = 0;

    bool operator==(const StrategyEstimate&) const = default;
};

} // namespace shardtune
