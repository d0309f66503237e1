#pragma once

#include "engine/core/trial_status.h"
#include "engine/search/failure_belief.h"
#include "engine/search/memory_belief.h"
#include "engine/search/speed_belief.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace shardtune {

/// What a trial of a candidate would probably give.
struct Prospect {
    std::size_t candidate = 0;
    double seconds = 0;
    double readingBytes = 0;
    /// That it fits with the wanted headroom, and that nothing else fails.
    double fitChance = 1;
    double runChance = 1;
    /// If it completes. 1 while nothing else has.
    double winChance = 1;
    /// Over the best so far, as a fraction, with all those chances counted. Empty while nothing has completed.
    std::optional<double> expectedGain;
};

struct TrialLesson {
    TrialStatus status = TrialStatus::Ok;
    std::optional<double> seconds;
    /// The relative standard error of that.
    double error = 0;
    std::optional<double> readingBytes;
    /// It informs the beliefs, but is not a result to be beaten.
    bool isOfEarlierRun = false;
};

struct GuideSettings {
    std::optional<double> usableBytes;
    /// The most that the winner's memory may read.
    std::optional<double> allowedBytes;
    /// Results come in seconds, and not in some unknown multiple of them.
    bool scaleIsKnown = true;
};

/// Weighs the candidates by what has been learned of speed, memory and failure, and says whether to go on.
class Guide {
public:
    /// There must be an estimate for each candidate, and at least one. Those beyond the first `open` only serve to
    /// learn from.
    Guide(std::vector<Strategy> candidates, std::vector<Estimate> estimates, const GuideSettings& settings,
          std::size_t open = SIZE_MAX);

    const std::vector<Strategy>& candidates() const { return m_candidates; }
    const std::vector<Estimate>& estimates() const { return m_estimates; }
    const MemoryBelief& memory() const { return m_memory; }
    std::optional<double> bestSeconds() const { return m_bestSeconds; }
    /// Hands back what it was made of, and is of no further use.
    std::pair<std::vector<Strategy>, std::vector<Estimate>> release() &&
    {
        return {std::move(m_candidates), std::move(m_estimates)};
    }

    /// It is not proposed again.
    void close(std::size_t candidate) { m_isOpen[candidate] = false; }
    bool isOpen(std::size_t candidate) const { return m_isOpen[candidate]; }
    std::size_t countOpen() const { return static_cast<std::size_t>(std::ranges::count(m_isOpen, true)); }
    void learn(std::size_t candidate, const TrialLesson& lesson);
    /// Takes the best so far from among the other strategies only.
    void ruleOut(const std::function<bool(const Strategy&)>& isRuledOut);

    /// The open candidates, the most promising first as far as that can be told without a result.
    std::vector<std::size_t> rank() const;
    /// The open candidate from which most is to be gained.
    std::optional<Prospect> propose() const;
    /// That one and those after it, `count` at most.
    std::vector<Prospect> shortlist(std::size_t count) const;
    Prospect prospectOf(std::size_t candidate) const;
    /// Without the chance to win and the gain, which cost most.
    Prospect roughProspectOf(std::size_t candidate) const;
    bool isWorthATrial(const Prospect& prospect) const;

private:
    double roughScoreOf(std::size_t candidate) const;
    std::vector<std::pair<double, std::size_t>> roughScores() const;

    std::vector<Strategy> m_candidates;
    std::vector<Estimate> m_estimates;
    std::vector<bool> m_isOpen;
    std::optional<double> m_allowedBytes;
    SpeedBelief m_speed;
    MemoryBelief m_memory;
    FailureBelief m_failures;
    /// The candidate and the seconds of each result that could win.
    std::vector<std::pair<std::size_t, double>> m_completed;
    std::optional<double> m_bestSeconds;
    std::vector<double> m_resultErrors;
    int m_trials = 0;
};

} // namespace shardtune
