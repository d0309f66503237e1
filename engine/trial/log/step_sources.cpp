#include "engine/trial/log/step_sources.h"

#include "engine/trial/log/line_labels.h"

#include <ranges>
#include <tuple>
#include <utility>

namespace shardtune {

template <typename Rank>
const StepSources::Source& StepSources::bestBy(Rank rankOf) const
{
    static const Source none;
    const Source* best = &none;
    for (const Speaker& speaker : m_speakers | std::views::values) {
        for (const Source& source : speaker.sources | std::views::values) {
            best = best == &none || rankOf(source) > rankOf(*best) ? &source : best;
        }
    }
    return *best;
}

const StepSources::Source& StepSources::leader() const
{
    // First the bar, or the plain lines, and then the rank that has the most of it.
    const auto bar =
        bestBy([](const Source& source) {
            // The summary at the end of a training puts one loss beside whichever bar came last.
            const std::size_t timed = source.series.timedSteps();
            return std::tuple(timed > 0, source.series.stepsWithLoss() > 1 && timed > 1,
                              source.isDescribedAsTraining || (!source.bar && timed > 1), source.elapsedSeconds, timed);
        }).bar;
    return bestBy([&](const Source& source) { return std::pair(source.bar == bar, source.series.timedSteps()); });
}

const StepSeries& StepSources::withLosses() const
{
    return bestBy([](const Source& source) {
               return std::pair(source.series.stepsWithLoss(), source.series.steps().size());
           })
        .series;
}

bool StepSources::areSurelyTraining() const
{
    const Source& source = leader();
    return !source.bar || source.isDescribedAsTraining || source.series.stepsWithLoss() > 1;
}

bool StepSources::hasEqual(const Source& source) const
{
    const auto isEqual = [&](const Source& other) {
        return &other != &source && !other.isRedundant && other.bar == source.bar &&
               other.series.timedSteps() >= source.series.timedSteps() &&
               other.series.stepsWithLoss() >= source.series.stepsWithLoss();
    };
    return isEqual(bestBy(isEqual));
}

bool StepSources::add(int process, std::string_view line, const StepLine& step)
{
    Speaker& speaker = m_speakers[{process, std::string(m_mixesRanks ? sourceLabelOf(line) : "")}];
    if (step.value) {
        m_hasSeenFigure = true;
        speaker.latestBar = step.bar ? std::optional(step.bar->total) : std::nullopt;
    }
    Source& source = speaker.sources[speaker.latestBar];
    if (source.isRedundant) {
        return false;
    }
    source.bar = speaker.latestBar;
    if (step.bar && step.value) {
        source.isDescribedAsTraining =
            source.isDescribedAsTraining || step.bar->purpose == ProgressBar::Purpose::Training;
        source.elapsedSeconds = std::max(source.elapsedSeconds, step.bar->elapsedSeconds);
    }

    const std::size_t before = source.series.steps().size();
    const Step* timed = source.series.add(step, m_mixesRanks);
    const std::size_t steps = source.series.steps().size();
    Reported& reported = m_reported[source.bar];
    if (timed != nullptr && source.series.timedSteps() > reported.timed) {
        ++reported.timed;
        ++m_timedSteps;
        if (!timed->isSkipped()) {
            m_newReadings.push_back(timed->value);
        }
    }
    // A long training in which a thousand ranks all print would otherwise fill the memory.
    constexpr std::size_t kStepsToCompare = 2000;
    source.isRedundant = before < kStepsToCompare && steps == kStepsToCompare && hasEqual(source);
    return std::exchange(reported.steps, std::max(reported.steps, steps)) < steps;
}

std::vector<double> StepSources::takeNewReadings()
{
    return std::exchange(m_newReadings, {});
}

} // namespace shardtune
