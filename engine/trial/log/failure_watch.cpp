#include "engine/trial/log/failure_watch.h"

#include "engine/core/text.h"
#include "engine/trial/log/line_labels.h"

#include <algorithm>

namespace shardtune {

void FailureWatch::observe(std::string_view line, std::int64_t offset)
{
    constexpr std::size_t kKeptBytes = 600;
    std::string& kept = m_recentLines.at(m_lineCount++ % m_recentLines.size());
    kept = line.substr(0, kKeptBytes);

    const auto sign = m_leastWeight ? failureSignIn(line) : std::nullopt;
    if (!sign || sign->weight < *m_leastWeight) {
        return;
    }
    if (!m_finding || sign->weight > m_finding->sign.weight) {
        const std::optional<int> earlierRank = m_finding ? m_finding->namedRank : std::nullopt;
        const std::optional<int> rank = rankNamedIn(line);
        m_finding = Finding{*sign, printable(trimmed(kept)), lastLines(), offset, rank ? rank : earlierRank};
    } else if (!m_finding->namedRank) {
        // A launcher names the failed rank only after that rank's own message.
        m_finding->namedRank = rankNamedIn(line);
    }
    if (sign->weight >= m_finding->sign.weight) {
        m_stepsSinceFinding = 0;
    }
}

void FailureWatch::noteProgress()
{
    constexpr int kStepsToRecover = 3;
    // Training goes on at full speed with a loss that is not finite.
    const bool forgivable =
        m_finding && m_finding->sign.weight <= m_forgivable && m_finding->sign.status != TrialStatus::Nan;
    if (forgivable && ++m_stepsSinceFinding >= kStepsToRecover) {
        m_finding.reset();
    }
}

std::string FailureWatch::lastLines() const
{
    std::vector<std::string_view> lines;
    for (std::size_t number = m_lineCount - std::min(m_lineCount, m_recentLines.size()); number < m_lineCount;
         ++number) {
        lines.emplace_back(m_recentLines.at(number % m_recentLines.size()));
    }
    return printable(join(lines, "\n"));
}

} // namespace shardtune
