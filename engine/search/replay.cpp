#include "engine/search/replay.h"

#include "engine/base/text.h"
#include "engine/import/accuracy.h"
#include "engine/search/acquisition.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardtune {

Replay replaySweep(const Sweep& sweep, CostModel& model)
{
    std::vector<Strategy> candidates;
    std::ranges::transform(sweep.runs, std::back_inserter(candidates), &MeasuredRun::strategy);
    // A table has one result for each strategy, so none can be repeated.
    Acquisition acquisition(candidates, model.estimate(candidates),
                            {.usableBytes = model.usableBytes(), .finalistLaunches = 1});

    Replay replay{.trialsAtStop = candidates.size()};
    while (const auto next = acquisition.propose()) {
        if (!acquisition.isWorthATrial(*next)) {
            replay.trialsAtStop = std::min(replay.trialsAtStop, replay.order.size());
        }
        const MeasuredRun& run = sweep.runs[next->candidate];
        TrialLesson lesson{.status = run.status.value_or(TrialStatus::Cancelled), .seconds = run.stepSeconds};
        if (run.memoryBytes) {
            // The table may measure another kind of memory, or another rank. Apply its ratio of measured to predicted
            // to the total that a trial would report.
            const Estimate& estimate = acquisition.estimates()[next->candidate];
            lesson.readingBytes = *run.memoryBytes * estimate.memory.total() / predictedReading(estimate, run);
        }
        acquisition.learn(next->candidate, lesson);
        replay.order.push_back(next->candidate);
    }
    return replay;
}

void ReplayScore::add(const Sweep& sweep, const Replay& replay)
{
    constexpr double kNearBest = 0.95;
    std::vector<double> speeds;
    for (const std::size_t index : replay.order) {
        const MeasuredRun& run = sweep.runs[index];
        speeds.push_back(run.status == TrialStatus::Ok && run.stepSeconds ? 1 / *run.stepSeconds : 0);
    }
    if (std::ranges::count_if(speeds, [](double speed) { return speed > 0; }) < kLeastCompleted) {
        return;
    }
    const double best = std::ranges::max(speeds);
    const auto bestAfter = [&](std::size_t trials) { return std::ranges::max(std::span(speeds).first(trials)) / best; };
    ++m_sweeps;
    m_trialsToNearBest += static_cast<double>(
        std::ranges::find_if(speeds, [&](double speed) { return speed >= kNearBest * best; }) - speeds.begin() + 1);
    m_bestAfterThree += bestAfter(3);
    for (const std::size_t index : std::span(replay.order).first(5)) {
        ++m_earlyTrials;
        m_earlyOutOfMemory += sweep.runs[index].status == TrialStatus::Oom ? 1 : 0;
    }
    m_trialsAtStop += static_cast<double>(replay.trialsAtStop);
    m_bestAtStop += bestAfter(replay.trialsAtStop);
}

std::string ReplayScore::summary() const
{
    if (m_sweeps == 0) {
        return "";
    }
    return fmt::format("{}: within 5% of the best after {:.2f} trials; {:.1f}% of the best after three; {:.1f}% of the "
                       "first five out of memory; stops after {:.1f} with {:.1f}% of the best",
                       counted(m_sweeps, "sweep"), m_trialsToNearBest / m_sweeps, 100 * m_bestAfterThree / m_sweeps,
                       100 * m_earlyOutOfMemory / m_earlyTrials, m_trialsAtStop / m_sweeps,
                       100 * m_bestAtStop / m_sweeps);
}

} // namespace shardtune
