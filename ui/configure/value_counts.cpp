#include "ui/configure/value_counts.h"

#include "engine/space/axes.h"

#include <algorithm>

namespace shardtune::ui {

ValueCounts countValues(const Config& config, std::span<const Strategy> candidates)
{
    Config everything = config;
    for (const Dimension& dimension : dimensions()) {
        everything.space.ranges[dimension.id] = {Range::Form::Auto};
    }
    ValueCounts counts;
    for (const Dimension& dimension : dimensions()) {
        std::map<int, ValueCount> byCode;
        for (const int code : allowedCodes(everything, dimension.id)) {
            byCode[code] = {code, false};
        }
        for (const int code : allowedCodes(config, dimension.id)) {
            byCode[code] = {code, true};
        }
        // Neighbours mostly have the same value.
        for (auto first = candidates.begin(); first != candidates.end();) {
            const int code = dimension.get(*first);
            const auto other =
                std::find_if(first + 1, candidates.end(), [&](const Strategy& s) { return dimension.get(s) != code; });
            if (const auto value = byCode.find(code); value != byCode.end()) {
                value->second.candidates += other - first;
            }
            first = other;
        }
        byCode.erase(kUnset);
        for (const auto& [code, value] : byCode) {
            counts[dimension.id].push_back(value);
        }
    }
    return counts;
}

} // namespace shardtune::ui
