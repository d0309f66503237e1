#pragma once

#include "engine/search/search.h"

#include <functional>
#include <unordered_map>

namespace shardtune {

/// A setting that trades memory for speed.
struct TradeOff {
    std::string name;
    /// Rises with the memory that the setting is assumed to need.
    std::function<int(const Strategy&)> hunger;
    std::function<void(Strategy&)> blank;
    /// Empty where a leaner value is not assumed to be slower, or a hungrier one to run out of memory too.
    std::string leanerValue;
    std::string hungrierValue;
    /// The config asks for this one by itself, so it needs no `skip_slower`.
    bool isAskedFor = false;
};

/// Paddle's history rules. Each compares a candidate with earlier ones that differ from it in one setting,
/// on the assumption that a leaner setting is slower and a hungrier one needs more memory.
class HistoryRules {
public:
    explicit HistoryRules(const Config& config);

    void record(const Observation& observation);

    /// Why the candidate need not run, if so. It then inherits the verdict and serves as a record itself.
    std::optional<Skip> trySkip(const Strategy& candidate);

private:
    enum class Verdict { Ran, OutOfMemory };

    struct Record {
        int hunger;
        Verdict verdict;
        /// The trial from which the verdict stems.
        int trial;
    };

    void remember(const Strategy& strategy, Verdict verdict, int trial);

    bool m_skipSlower;
    bool m_skipOom;
    std::vector<TradeOff> m_tradeOffs;
    /// Per setting, the records by their strategy with that setting blanked, which keeps a look-up constant in time.
    std::vector<std::unordered_map<Strategy, std::vector<Record>, StrategyHash>> m_records;
};

} // namespace shardtune
