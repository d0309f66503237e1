#pragma once

#include "engine/trial/log/step_series.h"

#include <map>
#include <tuple>

namespace shardtune {

/// Keeps apart the steps of each rank, progress bar and label, and chooses those that stand for the trial.
class StepSources {
public:
    /// `mixesRanks`: a process's output holds that of several ranks.
    explicit StepSources(bool mixesRanks) : m_mixesRanks(mixesRanks) {}

    /// `step` is what `line` says. Returns whether it reports a step that no rank had reported.
    bool add(int process, std::string_view line, const StepLine& step);

    /// The readings since the last call: for each step that was not skipped, that of the first rank to report it.
    std::vector<double> takeNewReadings();
    /// How many steps have been given a time, skipped ones included.
    std::size_t timedSteps() const { return m_timedSteps; }
    /// Whether any step had a figure for the metric, if only a zero.
    bool hasSeenFigure() const { return m_hasSeenFigure; }

    /// The steps by which the trial is timed: those of the rank that has the most, the lowest such rank. Of several
    /// bars, training's is the one with losses beside it, or else one described as training, or else the longest to
    /// run.
    const StepSeries& timed() const { return leader().series; }
    /// The total of their bar, if they are drawn as one.
    std::optional<std::int64_t> timedBar() const { return leader().stream.bar; }
    /// False while they come from a bar that could as well be preparing data.
    bool areSurelyTraining() const;
    /// The steps of the rank that has the most losses.
    const StepSeries& withLosses() const;

private:
    /// Tells apart the figures that one rank logs under the metric's name.
    struct Stream {
        /// A bar is known by its total, since its description may change.
        std::optional<std::int64_t> bar;
        std::string label;

        auto operator<=>(const Stream&) const = default;
    };

    struct Source {
        Stream stream;
        bool isDescribedAsTraining = false;
        int elapsedSeconds = 0;
        StepSeries series;
        /// Another rank gives the same steps, so these are no longer kept.
        bool isRedundant = false;
    };

    /// A process, or one labelled rank within its output.
    struct Speaker {
        std::map<Stream, Source> sources;
        /// A line with just a loss belongs to the step that was timed last.
        Stream latest;
    };

    struct Reported {
        std::size_t steps = 0;
        std::size_t timed = 0;
    };

    /// How strongly a source claims to be training's: the larger, the more.
    using Claim = std::tuple<bool, bool, bool, int, std::size_t>;
    static Claim claimOf(const Source& source);

    template <typename Rank>
    const Source& bestBy(Rank rankOf) const;
    const Source& leader() const;
    bool hasEqual(const Source& source) const;

    bool m_mixesRanks;
    std::map<std::pair<int, std::string>, Speaker> m_speakers;
    /// The most that any rank has reported.
    std::map<Stream, Reported> m_reported;
    std::size_t m_timedSteps = 0;
    bool m_hasSeenFigure = false;
    std::vector<double> m_newReadings;
};

} // namespace shardtune
