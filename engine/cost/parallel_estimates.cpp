#include "engine/cost/parallel_estimates.h"

#include <algorithm>
#include <future>
#include <map>
#include <thread>

namespace shardtune {
namespace {

constexpr std::size_t kLeastForAThread = 10'000;
constexpr std::size_t kMostThreads = 8;

/// Strategies that can share their layers' summaries go to the same thread.
std::vector<std::vector<std::size_t>> shareOut(std::span<const Strategy> strategies, std::size_t threads)
{
    std::map<std::tuple<int, int, int>, std::vector<std::size_t>> families;
    for (std::size_t index = 0; index < strategies.size(); ++index) {
        const Strategy& strategy = strategies[index];
        families[{strategy.mp, strategy.cp, strategy.microBatch}].push_back(index);
    }
    std::vector<std::vector<std::size_t>> shares(threads);
    for (const auto& [shape, family] : families) {
        auto& smallest = *std::ranges::min_element(shares, {}, &std::vector<std::size_t>::size);
        smallest.insert(smallest.end(), family.begin(), family.end());
    }
    // The order of the space keeps the caches warm.
    std::ranges::for_each(shares, std::ranges::sort);
    return shares;
}

} // namespace

std::vector<Estimate> estimateInParallel(const Setting& setting, std::span<const Strategy> strategies)
{
    const std::size_t threads = std::min<std::size_t>(
        {strategies.size() / kLeastForAThread, std::thread::hardware_concurrency(), kMostThreads});
    if (threads < 2) {
        return CostModel(setting).estimate(strategies);
    }
    std::vector<Estimate> estimates(strategies.size());
    const auto estimateShare = [&](const std::vector<std::size_t>& share) {
        CostModel model(setting);
        for (const std::size_t index : share) {
            estimates[index] = model.estimate(strategies[index]);
        }
    };
    std::vector<std::future<void>> work;
    for (std::vector<std::size_t>& share : shareOut(strategies, threads)) {
        work.push_back(std::async(estimateShare, std::move(share)));
    }
    std::ranges::for_each(work, &std::future<void>::get);
    return estimates;
}

} // namespace shardtune
