#include "engine/search/outlook.h"

#include "engine/core/units.h"
#include "engine/search/metric_scale.h"
#include "engine/search/remedy.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace shardtune {

GuideSettings guideSettingsOf(const Config& config, const CostModel& model)
{
    GuideSettings settings{.usableBytes = model.usableBytes(), .scaleIsKnown = MetricScale(config).isKnown()};
    const auto& nominal = model.setting().machine.memoryBytes;
    if (const auto allowed =
            config.search.allowedMemoryMib(nominal ? std::optional(*nominal / kBytesPerMib) : std::nullopt)) {
        settings.allowedBytes = *allowed * kBytesPerMib;
    }
    return settings;
}

std::size_t firstChoiceOf(const Guide& guide, const Config& config)
{
    const std::vector<std::size_t> order = guide.rank();
    for (const Pattern& pattern : config.space.prior) {
        const auto match =
            std::ranges::find_if(order, [&](std::size_t index) { return pattern.matches(guide.candidates()[index]); });
        if (match != order.end()) {
            return *match;
        }
    }
    return order.front();
}

Outlook outlookOf(const Config& config, const Survey& survey, std::vector<Strategy> candidates)
{
    const auto model = std::make_shared<CostModel>(settingOf(config, survey));
    Outlook outlook{.estimates = model->estimate(candidates), .model = model};
    if (config.search.algorithm == Algorithm::Guided) {
        const Guide guide(std::move(candidates), std::exchange(outlook.estimates, {}), guideSettingsOf(config, *model));
        std::vector<std::size_t> order = guide.rank();
        if (!config.space.prior.empty()) {
            const auto first = std::ranges::find(order, firstChoiceOf(guide, config));
            std::rotate(order.begin(), first, first + 1);
        }
        outlook.candidates.reserve(order.size());
        outlook.estimates.reserve(order.size());
        for (const std::size_t index : order) {
            outlook.candidates.push_back(guide.candidates()[index]);
            outlook.estimates.push_back(guide.estimates()[index]);
        }
    } else {
        outlook.candidates = std::move(candidates);
    }

    const auto promiseOf = [](const Estimate& estimate) { return estimate.fitChance / estimate.stepSeconds; };
    for (std::size_t index = 0; index < outlook.estimates.size(); ++index) {
        const Estimate& estimate = outlook.estimates[index];
        if (estimate.fits() &&
            (!outlook.favourite || promiseOf(estimate) > promiseOf(outlook.estimates[*outlook.favourite]))) {
            outlook.favourite = index;
        }
    }
    if (!outlook.favourite) {
        outlook.advice = adviseOnMemory(config, survey, outlook.candidates,
                                        [](const Estimate& estimate) { return estimate.fitChance >= kSafeFitChance; });
    }
    return outlook;
}

} // namespace shardtune
