#include "ui/data/run_view.h"

#include <algorithm>

namespace shardtune::ui {

void MemoryTrace::add(const RankSample& sample, const MemoryUnit& unit)
{
    Rank& rank = ranks[sample.rank];
    rank.points.append({sample.seconds, sample.memoryMib / unit.mib});
    rank.peak = std::max(rank.peak, rank.points.last().y());
    latest = sample;
    if (sample.throttled.value_or(false)) {
        throttledRank = sample.rank;
    }
}

void MemoryTrace::append(const MemoryTrace& later)
{
    for (const auto& [number, more] : later.ranks) {
        Rank& rank = ranks[number];
        extend(rank.points, more.points);
        rank.peak = std::max(rank.peak, more.peak);
    }
    latest = later.latest ? later.latest : latest;
    throttledRank = throttledRank ? throttledRank : later.throttledRank;
}

std::optional<int> RunView::mostTrials() const
{
    const auto searched = run.mostTrials(static_cast<int>(skips.size()));
    const auto requested = static_cast<int>(std::ranges::count_if(trials, &TrialRecord::isRequested));
    return searched ? std::optional(std::max(*searched + requested, static_cast<int>(trials.size()))) : std::nullopt;
}

bool hasFailed(TrialStatus status)
{
    using enum TrialStatus;
    return status != Running && status != Ok && status != StoppedEarly && status != Cancelled && status != Interrupted;
}

} // namespace shardtune::ui
