#include "engine/search/history_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

/// A setting that trades memory for speed.
struct TradeOff {
    std::string_view name;
    /// Rises with the memory that the setting is assumed to need.
    int (*hunger)(const Strategy&);
    void (*blank)(Strategy&);
    /// Empty where a leaner value is not assumed to be slower.
    std::string_view leanerValue;
    std::string_view hungrierValue;
};

constexpr std::array kTradeOffs = {
    TradeOff{"vpp", [](const Strategy& s) { return -s.vpp; }, [](Strategy& s) { s.vpp = 0; }, "",
             "fewer virtual stages"},
    TradeOff{"micro_batch", [](const Strategy& s) { return s.microBatch; }, [](Strategy& s) { s.microBatch = 0; },
             "a smaller micro batch", "a larger micro batch"},
    TradeOff{"stage", [](const Strategy& s) { return -s.stage; }, [](Strategy& s) { s.stage = 0; },
             "a higher sharding stage", "a lower sharding stage"},
    TradeOff{"recompute", [](const Strategy& s) { return -static_cast<int>(s.recompute()); },
             [](Strategy& s) {
                 s.useRecompute.reset();
                 s.granularity.reset();
             },
             "more recompute", "less recompute"},
};

Strategy blanked(Strategy strategy, const TradeOff& tradeOff)
{
    tradeOff.blank(strategy);
    return strategy;
}

} // namespace

HistoryRules::HistoryRules(const SearchSettings& settings)
    : m_skipSlower(settings.skipSlower), m_skipOom(settings.skipOom), m_records(kTradeOffs.size())
{}

void HistoryRules::record(const Observation& observation)
{
    if (observation.status == TrialStatus::Oom) {
        remember(observation.strategy, Verdict::OutOfMemory, observation.trial);
    } else if (observation.status == TrialStatus::Ok && observation.metric.value_or(0) > 0) {
        remember(observation.strategy, Verdict::Ran, observation.trial);
    }
}

void HistoryRules::remember(const Strategy& strategy, Verdict verdict, int trial)
{
    for (std::size_t index = 0; index < kTradeOffs.size(); ++index) {
        const TradeOff& tradeOff = kTradeOffs[index];
        m_records[index][blanked(strategy, tradeOff)].push_back({tradeOff.hunger(strategy), verdict, trial});
    }
}

std::optional<Skip> HistoryRules::trySkip(const Strategy& candidate)
{
    for (std::size_t index = 0; index < kTradeOffs.size(); ++index) {
        const TradeOff& tradeOff = kTradeOffs[index];
        const auto relatives = m_records[index].find(blanked(candidate, tradeOff));
        if (relatives == m_records[index].end()) {
            continue;
        }
        const int hunger = tradeOff.hunger(candidate);
        const auto decisive = std::ranges::find_if(relatives->second, [&](const Record& record) {
            if (record.verdict == Verdict::OutOfMemory) {
                return m_skipOom && hunger > record.hunger;
            }
            return m_skipSlower && !tradeOff.leanerValue.empty() && hunger < record.hunger;
        });
        if (decisive == relatives->second.end()) {
            continue;
        }

        const Record cause = *decisive;
        remember(candidate, cause.verdict, cause.trial);
        if (cause.verdict == Verdict::Ran) {
            return Skip{candidate, fmt::format("slower_{}", tradeOff.name), cause.trial,
                        fmt::format("assumed slower than trial {}, for {}", cause.trial, tradeOff.leanerValue)};
        }
        return Skip{candidate, fmt::format("oom_{}", tradeOff.name), cause.trial,
                    fmt::format("assumed out of memory like trial {}, for {}", cause.trial, tradeOff.hungrierValue)};
    }
    return std::nullopt;
}

} // namespace shardtune
