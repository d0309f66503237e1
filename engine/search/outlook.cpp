#include "engine/search/outlook.h"

#include "engine/core/units.h"
#include "engine/cost/parallel_estimates.h"
#include "engine/search/metric_scale.h"
#include "engine/search/remedy.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <memory_resource>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace shardtune {
namespace {

std::vector<Estimate> estimatesOf(const Setting& setting, std::span<const Strategy> candidates, const Outlook* earlier)
{
    if (earlier == nullptr || earlier->model->setting() != setting) {
        return estimateInParallel(setting, candidates);
    }
    std::pmr::monotonic_buffer_resource nodes;
    std::pmr::unordered_map<std::reference_wrapper<const Strategy>, const Estimate*, StrategyHash,
                            std::equal_to<Strategy>>
        known(earlier->candidates.size(), &nodes);
    for (std::size_t index = 0; index < earlier->candidates.size(); ++index) {
        known.emplace(earlier->candidates[index], &earlier->estimates[index]);
    }

    std::vector<const Estimate*> sources;
    std::vector<Strategy> unknown;
    for (const Strategy& candidate : candidates) {
        const auto found = known.find(candidate);
        sources.push_back(found != known.end() ? found->second : nullptr);
        if (sources.back() == nullptr) {
            unknown.push_back(candidate);
        }
    }
    const std::vector<Estimate> fresh = estimateInParallel(setting, unknown);
    auto nextFresh = fresh.begin();
    std::vector<Estimate> estimates;
    estimates.reserve(candidates.size());
    for (const Estimate* source : sources) {
        estimates.push_back(source != nullptr ? *source : *nextFresh++);
    }
    return estimates;
}

/// Moves the item at `order[i]` to `i`. In place, since a second copy of a large space costs time and memory.
template <typename Item>
void reorder(std::vector<Item>& items, std::vector<std::size_t> order)
{
    for (std::size_t start = 0; start < items.size(); ++start) {
        std::size_t place = start;
        while (order[place] != start) {
            std::swap(items[place], items[order[place]]);
            place = std::exchange(order[place], place);
        }
        order[place] = place;
    }
}

} // namespace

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

Outlook outlookOf(const Config& config, const Survey& survey, std::vector<Strategy> candidates, const Outlook* earlier)
{
    const auto model = std::make_shared<CostModel>(settingOf(config, survey));
    Outlook outlook{.candidates = std::move(candidates), .model = model};
    outlook.estimates = estimatesOf(model->setting(), outlook.candidates, earlier);
    if (config.search.algorithm == Algorithm::Guided) {
        Guide guide(std::move(outlook.candidates), std::move(outlook.estimates), guideSettingsOf(config, *model));
        std::vector<std::size_t> order = guide.rank();
        if (!config.space.prior.empty()) {
            const auto first = std::ranges::find(order, firstChoiceOf(guide, config));
            std::rotate(order.begin(), first, first + 1);
        }
        std::tie(outlook.candidates, outlook.estimates) = std::move(guide).release();
        reorder(outlook.candidates, order);
        reorder(outlook.estimates, order);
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
