#pragma once

#include "engine/network/import/clutter.h"
#include "engine/network/import/report.h"

#include <span>

namespace shardtune::nccl_tests {

/// Reads the text output of any period, line by line. A file may hold several runs, and anything between them.
class TextReader {
public:
    /// Throws InputError beyond kMostRows or kMostRanks.
    void readLine(std::string_view line);
    Report finish();

private:
    using Words = std::vector<std::string>;

    /// How the figures after the lead columns are arranged.
    struct Layout {
        bool isKnown = false;
        bool hasRoot = false;
        std::size_t groups = 2;
        std::size_t groupWidth = 4;
        std::size_t checkColumn = 3;
        bool showsCpuTime = false;

        std::size_t cells() const { return (hasRoot ? 1 : 0) + groups * groupWidth; }
    };

    /// False if the line is no header or footer.
    bool readHeader(const Words& words, std::string_view text);
    void readRank(const Words& words, std::string_view text);
    void readColumns(const Words& words);
    /// The current run, or a new one if that has rows already.
    Run& openRun();
    void extendRow(std::string_view text);
    void finishRow();
    void warn(std::int64_t line, const std::string& problem);
    Timing timingIn(std::span<const std::string> cells, const Layout& layout, std::int64_t bytes) const;

    Report m_report;
    Layout m_layout;
    HostNames m_hosts;
    std::size_t m_ranks = 0;
    std::size_t m_rows = 0;
    std::int64_t m_lineNumber = 0;
    /// A row is held until the next begins, since its rest may follow on a later line.
    std::string m_row;
    std::string m_rowLabel;
    std::int64_t m_rowLineNumber = 0;
    bool m_rowAwaitsCells = false;
};

} // namespace shardtune::nccl_tests
