#pragma once

#include "engine/trial/log/failure_signs.h"

#include <array>
#include <cstdint>
#include <string>

namespace shardtune {

/// The line of a log that best explains a failure.
struct Finding {
    /// Its harm is the worst of all lines since the last recovery.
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

    /// `known` is a sign that the caller has found in the line's figures.
    void observe(std::string_view line, std::int64_t offset, std::optional<FailureSign> known = std::nullopt);
    /// Training has made another step.
    void noteProgress();
    /// Some programs print NaN as their loss until they have one.
    void noteFiniteLoss();
    /// From now on only signs of at least this weight count, or none.
    void requireWeight(std::optional<SignWeight> weight) { m_leastWeight = weight; }

    const std::optional<Finding>& finding() const { return m_finding; }
    std::string lastLines() const;

private:
    bool isPartOfIgnoredException(std::string_view line);
    std::optional<FailureSign> signInContext(std::string_view line);

    SignWeight m_forgivable;
    std::optional<SignWeight> m_leastWeight = SignWeight::Symptom;
    std::optional<Finding> m_finding;
    int m_stepsSinceFinding = 0;
    bool m_hasTrained = false;
    bool m_hasFiniteLoss = false;
    /// The finding is a NaN from before the first finite loss.
    bool m_mayLackFirstLoss = false;
    /// Python's reports of ignored exceptions that have not reached their last line, and where their lines start.
    int m_openReports = 0;
    std::size_t m_reportColumn = 0;
    bool m_hostMemoryIsFull = false;
    std::array<std::string, 12> m_recentLines;
    std::size_t m_lineCount = 0;
};

} // namespace shardtune
