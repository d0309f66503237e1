#pragma once

#include "engine/trial/log/failure_signs.h"

#include <array>
#include <cstdint>
#include <string>

namespace shardtune {

/// The line of a log that best explains a failure.
struct Finding {
    FailureSign sign;
    std::string line;
    /// That line with those before it.
    std::string excerpt;
    /// Of the line in its log, in bytes.
    std::int64_t offset = 0;
    /// The rank that the log names, which matters where it mixes several.
    std::optional<int> namedRank;
};

/// Follows one log and keeps its weightiest sign of failure, the first among equals.
class FailureWatch {
public:
    /// A sign no weightier than `forgivable` is dropped once training has clearly gone on after it.
    explicit FailureWatch(SignWeight forgivable) : m_forgivable(forgivable) {}

    void observe(std::string_view line, std::int64_t offset);
    /// Training has made another step.
    void noteProgress();
    /// From now on only signs of at least this weight count, or none.
    void requireWeight(std::optional<SignWeight> weight) { m_leastWeight = weight; }

    const std::optional<Finding>& finding() const { return m_finding; }
    std::string lastLines() const;

private:
    SignWeight m_forgivable;
    std::optional<SignWeight> m_leastWeight = SignWeight::Symptom;
    std::optional<Finding> m_finding;
    int m_stepsSinceFinding = 0;
    std::array<std::string, 12> m_recentLines;
    std::size_t m_lineCount = 0;
};

} // namespace shardtune
