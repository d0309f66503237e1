#include "engine/search/guided_search.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/cost/parallel_estimates.h"
#include "engine/search/finals.h"
#include "engine/search/metric_scale.h"
#include "engine/search/outlook.h"
#include "engine/search/remedy.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>

namespace shardtune {
namespace {

std::string percentText(double fraction)
{
    return fraction < 0.005 ? "under 1%" : formatShare(std::min(fraction, 0.99));
}

std::string risksOf(const Prospect& prospect)
{
    constexpr double kWorthMentioning = 0.95;
    return (prospect.fitChance < kWorthMentioning ? fmt::format(", {} likely to fit", percentText(prospect.fitChance))
                                                  : "") +
           (prospect.runChance < kWorthMentioning
                ? fmt::format(", {} likely to fail", percentText(1 - prospect.runChance))
                : "");
}

/// Earlier runs may have tried what this one's space leaves out, and that still teaches.
Guide guideFor(const Config& config, const CostModel& model, std::vector<Strategy> candidates,
               const Knowledge& knowledge)
{
    const std::size_t inSpace = candidates.size();
    for (const Observation& earlier : knowledge.earlier) {
        if (std::ranges::find(candidates, earlier.strategy) == candidates.end()) {
            candidates.push_back(earlier.strategy);
        }
    }
    std::vector<Estimate> estimates = estimateInParallel(model, candidates);
    return {std::move(candidates), std::move(estimates), guideSettingsOf(config, model), inSpace};
}

class GuidedSearch final : public Search {
public:
    GuidedSearch(const Config& config, std::vector<Strategy> candidates, const Knowledge& knowledge)
        : m_config(config),
          m_survey(knowledge.survey),
          m_model(settingOf(config, knowledge.survey)),
          m_scale(config),
          m_guide(guideFor(config, m_model, std::move(candidates), knowledge)),
          m_earlierTrials(std::ssize(knowledge.earlier)),
          m_knowsScale(m_scale.isKnown())
    {
        for (const Observation& earlier : knowledge.earlier) {
            learn(earlier, true);
        }
    }

    Suggestion ask() override
    {
        if (!m_finals) {
            const std::vector<Prospect> best = shortlist(1);
            const auto prospect = best.empty() ? std::nullopt : std::optional(best.front());
            if (prospect && m_guide.isWorthATrial(*prospect)) {
                m_guide.close(prospect->candidate);
                return {m_guide.candidates()[prospect->candidate], reasonToTry(*prospect, m_inFlight++ > 0),
                        forecastOf(*prospect)};
            }
            if (m_inFlight == 0) {
                return beginFinals(prospect);
            }
        }
        return nextFinal();
    }

    void claim(const Strategy& strategy) override
    {
        m_guide.close(indexOf(strategy));
        ++m_inFlight;
        if (m_finals) {
            m_finals->claim(strategy);
        }
    }

    std::vector<Upcoming> upcoming(std::size_t count) const override
    {
        std::vector<Upcoming> queue;
        if (m_finals) {
            for (const Suggestion& launch : m_finals->queue() | std::views::take(count)) {
                queue.push_back({*launch.strategy, launch.reason});
            }
            return queue;
        }
        for (const Prospect& prospect : shortlist(count)) {
            if (m_guide.isWorthATrial(prospect)) {
                queue.push_back({m_guide.candidates()[prospect.candidate],
                                 reasonToTry(prospect, m_inFlight > 0 || !queue.empty())});
            }
        }
        return queue;
    }

    void tell(const Observation& observation) override
    {
        m_inFlight = std::max(0, m_inFlight - 1);
        m_guide.close(indexOf(observation.strategy));
        m_lastTrial = observation.trial;
        if (const auto seconds = observation.metric ? m_scale.secondsOf(*observation.metric) : std::nullopt;
            seconds && m_guide.bestSeconds()) {
            m_luck[observation.trial] = m_guide.roughProspectOf(indexOf(observation.strategy)).seconds / *seconds - 1;
        }
        learn(observation, false);
        if (observation.status == TrialStatus::Ok && observation.metric) {
            m_launches.push_back({observation.trial, observation.strategy, *observation.metric, observation.metricError,
                                  observation.peakMemoryMib});
        } else if (m_finals) {
            m_finals->drop(observation.strategy);
        }
        m_ranOut += observation.status == TrialStatus::Oom ? 1 : 0;
    }

    std::optional<EarlyEnd> judge(const Interim& interim) const override
    {
        // Fewer readings than these say little of their own spread.
        constexpr int kReadingsToLose = 4;
        constexpr int kReadingsToKnow = 8;
        constexpr double kKnownError = 0.005;
        constexpr double kClearLoss = 0.1;
        if (!m_config.search.endsTrialsEarly) {
            return std::nullopt;
        }
        const auto seconds = m_scale.secondsOf(interim.metric);
        if (const auto best = m_guide.bestSeconds();
            best && seconds && !m_finals && interim.readings >= kReadingsToLose) {
            if (const double loss = 1 - *best / *seconds; loss > kClearLoss + 3 * interim.metricError) {
                return EarlyEnd{TrialStatus::StoppedEarly,
                                fmt::format("{} slower than the best after {}", percentText(loss),
                                            counted(interim.readings, "steady reading"))};
            }
        }
        if (interim.readings >= kReadingsToKnow && interim.metricError <= kKnownError) {
            return EarlyEnd{TrialStatus::Ok, fmt::format("ended once its speed was known to {}%", 100 * kKnownError)};
        }
        return std::nullopt;
    }

private:
    std::size_t indexOf(const Strategy& strategy) const
    {
        return std::ranges::find(m_guide.candidates(), strategy) - m_guide.candidates().begin();
    }

    /// The very first trial honours `schedule_prior`.
    std::vector<Prospect> shortlist(std::size_t count) const
    {
        std::vector<Prospect> prospects = m_guide.shortlist(count);
        if (m_lastTrial == 0 && m_inFlight == 0 && !m_config.space.prior.empty() && !prospects.empty()) {
            const std::size_t first = firstChoiceOf(m_guide, m_config);
            if (std::erase_if(prospects, [&](const Prospect& each) { return each.candidate == first; }) == 0) {
                prospects.pop_back();
            }
            prospects.insert(prospects.begin(), m_guide.prospectOf(first));
        }
        return prospects;
    }

    void learn(const Observation& observation, bool isOfEarlierRun)
    {
        const auto seconds = observation.metric ? m_scale.secondsOf(*observation.metric) : std::nullopt;
        const auto bytes =
            observation.peakMemoryMib ? std::optional(*observation.peakMemoryMib * kBytesPerMib) : std::nullopt;
        m_guide.learn(indexOf(observation.strategy),
                      {observation.status, seconds, observation.metricError, bytes, isOfEarlierRun});
        m_knowsScale = m_knowsScale || seconds.has_value();
    }

    Forecast forecastOf(const Prospect& prospect) const
    {
        return {m_knowsScale ? std::optional(m_scale.metricOf(prospect.seconds)) : std::nullopt,
                prospect.readingBytes / kBytesPerMib, prospect.fitChance,
                join(m_model.caveatsOf(m_guide.candidates()[prospect.candidate]), ", ")};
    }

    std::string reasonToTry(const Prospect& prospect, bool followsAnother) const
    {
        const std::string risks = risksOf(prospect);
        if (const auto best = m_guide.bestSeconds()) {
            return fmt::format("{} likely to beat the best so far (predicted {}){}", percentText(prospect.winChance),
                               formatGain(*best / prospect.seconds - 1), risks);
        }
        if (followsAnother) {
            return "the next most promising by its prediction" + risks;
        }
        if (m_lastTrial > 0) {
            return "the most promising after the trials that gave no result" + risks;
        }
        const Strategy& strategy = m_guide.candidates()[prospect.candidate];
        const bool isAskedFor = std::ranges::any_of(m_config.space.prior,
                                                    [&](const Pattern& pattern) { return pattern.matches(strategy); });
        return concat(prospect.fitChance < 0.5 ? "the most promising" : "predicted fastest",
                      isAskedFor ? " of those in schedule_prior" : " of those likely to fit",
                      m_earlierTrials > 0 ? ", after " + counted(m_earlierTrials, "earlier trial") : "", risks);
    }

    std::string reasonToEnd(const std::optional<Prospect>& next) const
    {
        std::string reason = "every candidate was tried";
        if (next && next->expectedGain) {
            reason = fmt::format(
                "further trials are unlikely to pay: the most promising candidate left, {}, is {} likely "
                "to be faster{}",
                describe(m_guide.candidates()[next->candidate]), percentText(next->winChance), risksOf(*next));
        } else if (next) {
            reason = next->fitChance < next->runChance ? "no candidate left is likely to fit"
                                                       : "the trials keep failing, whatever the strategy";
        }
        if (!m_guide.bestSeconds() && m_ranOut > 0) {
            const auto fits = [&](const Estimate& estimate) {
                return m_guide.memory().fitChance(estimate) >= kSafeFitChance;
            };
            reason += ". " + adviseOnMemory(m_config, m_survey, m_guide.candidates(), m_guide.estimates(), fits);
        }
        return reason;
    }

    Skip skipOf(std::size_t candidate) const
    {
        const Prospect prospect = m_guide.roughProspectOf(candidate);
        const Strategy& strategy = m_guide.candidates()[candidate];
        const auto best = m_guide.bestSeconds();
        if (best && (prospect.seconds > *best || prospect.fitChance * prospect.runChance > kSafeFitChance)) {
            return {strategy, "unlikely_to_win", m_lastTrial,
                    fmt::format("predicted {} against the best", formatGain(*best / prospect.seconds - 1))};
        }
        if (prospect.fitChance < prospect.runChance) {
            const double mib = m_guide.memory().expectedBytes(m_guide.estimates()[candidate]) / kBytesPerMib;
            return {strategy, "unlikely_to_fit", m_lastTrial,
                    fmt::format("predicted to need {}: {} likely to fit", formatMemory(mib),
                                percentText(prospect.fitChance))};
        }
        return {strategy, "likely_to_fail", m_lastTrial, "it shares its settings with trials that failed"};
    }

    Suggestion beginFinals(const std::optional<Prospect>& next)
    {
        m_endReason = reasonToEnd(next);
        const auto allowed = guideSettingsOf(m_config, m_model).allowedBytes;
        const Ranking ranking = rankLaunches(m_launches, m_config.metric.value_or(Metric()),
                                             allowed ? std::optional(*allowed / kBytesPerMib) : std::nullopt);
        m_finals.emplace(ranking, m_config.search.finalistLaunches,
                         ranking.contenders.empty() ? 0 : m_luck[ranking.contenders.front().typicalTrial]);
        Suggestion suggestion = nextFinal();
        for (std::size_t candidate = 0; candidate < m_guide.candidates().size(); ++candidate) {
            if (m_guide.isOpen(candidate)) {
                suggestion.skips.push_back(skipOf(candidate));
            }
        }
        return suggestion;
    }

    /// A finalist runs alone.
    Suggestion nextFinal()
    {
        if (m_inFlight > 0) {
            return {.reason = "the running trials decide what comes next"};
        }
        std::optional<Suggestion> suggestion = m_finals->next();
        if (!suggestion) {
            return {.reason = m_endReason};
        }
        ++m_inFlight;
        suggestion->forecast = forecastOf(m_guide.prospectOf(indexOf(*suggestion->strategy)));
        return *suggestion;
    }

    Config m_config;
    Survey m_survey;
    CostModel m_model;
    MetricScale m_scale;
    Guide m_guide;
    std::int64_t m_earlierTrials;
    bool m_knowsScale;

    std::vector<LaunchResult> m_launches;
    /// By trial: how much faster it was than the results before it suggested.
    std::map<int, double> m_luck;
    int m_inFlight = 0;
    int m_lastTrial = 0;
    int m_ranOut = 0;
    std::optional<Finals> m_finals;
    std::string m_endReason;
};

} // namespace

std::unique_ptr<Search> makeGuidedSearch(const Config& config, std::vector<Strategy> candidates,
                                         const Knowledge& knowledge)
{
    return std::make_unique<GuidedSearch>(config, std::move(candidates), knowledge);
}

} // namespace shardtune
