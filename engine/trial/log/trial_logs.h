#pragma once

#include "engine/core/line_splitter.h"
#include "engine/trial/log/failure_watch.h"

#include <deque>
#include <map>
#include <vector>

namespace shardtune {

/// Reads the growing logs of all of a trial's processes into one series of readings, without repeats.
class TrialLogs {
public:
    /// `mixesRanks`: each log holds the output of several ranks, as under torchrun or mpirun.
    TrialLogs(std::string metricName, int processes, bool mixesRanks);

    void feed(int process, std::string_view bytes);
    /// The process has ended, so its last line is whole.
    void finish(int process);

    /// The trial is being ended: later readings do not count, nor failures lighter than `stillCounts`.
    void noteEnding(std::optional<SignWeight> stillCounts);

    /// The readings since the last call: for each step, that of the first rank to report it.
    std::vector<double> takeNewReadings();
    /// All readings of the rank that has the most, the lowest such rank.
    std::vector<double> readings() const;

    const FailureWatch& watch(int process) const { return m_logs.at(process).watch; }
    int processes() const { return static_cast<int>(m_logs.size()); }

private:
    struct Log {
        LineSplitter splitter;
        FailureWatch watch{SignWeight::Memory};
    };

    /// A process, or one labelled rank within its output.
    struct Source {
        std::vector<double> values;
        std::deque<std::int64_t> recentSteps;
    };

    LineSplitter::Visitor readerOf(int process);
    std::vector<double> valuesIn(std::string_view line) const;
    void addReadings(int process, std::string_view line);

    std::string m_metricName;
    bool m_mixesRanks;
    bool m_ending = false;
    std::vector<Log> m_logs;
    std::map<std::pair<int, std::string>, Source> m_sources;
    std::size_t m_steps = 0;
    std::vector<double> m_newReadings;
};

} // namespace shardtune
