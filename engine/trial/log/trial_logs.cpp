#include "engine/trial/log/trial_logs.h"

#include "engine/trial/log/line_labels.h"
#include "engine/trial/log/metric_reading.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace shardtune {
namespace {

/// Remembers the step, and tells whether another rank has just reported it.
bool repeatsStep(std::deque<std::int64_t>& recentSteps, std::optional<std::int64_t> step)
{
    constexpr std::size_t kRemembered = 8;
    if (!step) {
        return false;
    }
    if (std::ranges::count(recentSteps, *step) > 0) {
        return true;
    }
    recentSteps.push_back(*step);
    if (recentSteps.size() > kRemembered) {
        recentSteps.pop_front();
    }
    return false;
}

} // namespace

TrialLogs::TrialLogs(std::string metricName, int processes, bool mixesRanks)
    : m_metricName(std::move(metricName)), m_mixesRanks(mixesRanks), m_logs(processes)
{}

void TrialLogs::feed(int process, std::string_view bytes)
{
    m_logs.at(process).splitter.feed(bytes, readerOf(process));
}

void TrialLogs::finish(int process)
{
    m_logs.at(process).splitter.finish(readerOf(process));
}

void TrialLogs::noteEnding(std::optional<SignWeight> stillCounts)
{
    m_ending = true;
    for (Log& log : m_logs) {
        log.watch.requireWeight(stillCounts);
    }
}

LineSplitter::Visitor TrialLogs::readerOf(int process)
{
    return [this, process](std::string_view line, std::int64_t offset) {
        if (!m_ending) {
            addReadings(process, line);
        }
        m_logs[process].watch.observe(line, offset);
    };
}

std::vector<double> TrialLogs::valuesIn(std::string_view line) const
{
    std::vector<double> values = readMetricValues(line, m_metricName);
    // tqdm turns its unit over at one step a second, so a fast strategy may never print the configured one.
    if (values.empty() && (m_metricName == "s/it" || m_metricName == "it/s")) {
        for (const double inverse : readMetricValues(line, m_metricName == "s/it" ? "it/s" : "s/it")) {
            if (inverse > 0 && std::isfinite(1 / inverse)) {
                values.push_back(1 / inverse);
            }
        }
    }
    return values;
}

void TrialLogs::addReadings(int process, std::string_view line)
{
    const std::vector<double> values = valuesIn(line);
    if (values.empty()) {
        return;
    }
    Source& source = m_sources[{process, std::string(m_mixesRanks ? sourceLabelOf(line) : "")}];
    if (m_mixesRanks && repeatsStep(source.recentSteps, stepNamedIn(line))) {
        return;
    }
    source.values.push_back(values.front());
    if (source.values.size() > m_steps) {
        ++m_steps;
        m_newReadings.push_back(values.front());
        for (Log& log : m_logs) {
            log.watch.noteProgress();
        }
    }
}

std::vector<double> TrialLogs::takeNewReadings()
{
    return std::exchange(m_newReadings, {});
}

std::vector<double> TrialLogs::readings() const
{
    const auto fullest =
        std::ranges::max_element(m_sources, {}, [](const auto& source) { return source.second.values.size(); });
    return fullest == m_sources.end() ? std::vector<double>() : fullest->second.values;
}

} // namespace shardtune
