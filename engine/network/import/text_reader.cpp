#include "engine/network/import/text_reader.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/core/units.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace shardtune::nccl_tests {
namespace {

/// Several times the widest row and the longest line of a header. What lies beyond is no part of either.
constexpr std::size_t kLongestRow = 1024;

std::vector<std::string> wordsOf(std::string_view text)
{
    std::vector<std::string> words;
    for (const auto* start = std::ranges::find_if_not(text, isBlank); start != text.end();) {
        const auto* end = std::find_if(start, text.end(), isBlank);
        words.emplace_back(start, end);
        start = std::find_if_not(end, text.end(), isBlank);
    }
    return words;
}

std::size_t positionOf(const std::vector<std::string>& words, std::initializer_list<std::string_view> anyOf)
{
    return static_cast<std::size_t>(std::ranges::find_first_of(words, anyOf) - words.begin());
}

std::string wordAfter(const std::vector<std::string>& words, std::string_view word)
{
    const std::size_t position = positionOf(words, {word}) + 1;
    return position < words.size() ? words[position] : "";
}

bool isCell(const std::string& word)
{
    return parseNumber(word) || word == "N/A" || word.ends_with("nan") || word == "inf";
}

/// A size, a count and a type.
bool startsRow(const std::vector<std::string>& words)
{
    return words.size() >= 3 && parseInteger(words[0]) >= 0 && parseInteger(words[1]) >= 0 &&
           isLetter(words[2].front()) && !isCell(words[2]);
}

/// The figures that follow the type and any reduction, without a time stamp.
std::vector<std::string> cellsOf(const std::vector<std::string>& words)
{
    const auto first = std::find_if(words.begin() + 3, words.end(), isCell);
    return {first, std::find_if_not(first, words.end(), isCell)};
}

} // namespace

void TextReader::readLine(std::string_view line)
{
    ++m_lineNumber;
    const bool reportsFailure = contains(line, "Test NCCL failure") || contains(line, "Test CUDA failure") ||
                                contains(line, "Test timeout") || contains(line, "Test failure");
    if (reportsFailure && m_report.failure.empty()) {
        m_report.failure = printable(shortened(trimmed(line), 300));
    }
    CleanLine clean = withoutClutter(line, m_hosts);
    clean.text.resize(std::min(clean.text.size(), kLongestRow));
    // Pasted text may have lost its marks, so they count for nothing.
    const std::size_t start = std::min(clean.text.find_first_not_of(" \t#>"), clean.text.size());
    const Words words = wordsOf(clean.text.substr(start));
    if (words.empty() || reportsFailure) {
        if (m_rowAwaitsCells && clean.label == m_rowLabel && !reportsFailure) {
            extendRow(clean.text);
        }
        return;
    }
    if (startsRow(words)) {
        finishRow();
        extendRow(clean.text.substr(start));
        m_rowLabel = clean.label;
        m_rowLineNumber = m_lineNumber;
    } else if (!readHeader(words, clean.text) && m_rowAwaitsCells && clean.label == m_rowLabel) {
        // The first word may be the rest of one that was cut.
        const Words joined = wordsOf(m_row + clean.text);
        if (cellsOf(joined).size() > cellsOf(wordsOf(m_row)).size()) {
            extendRow(clean.text);
        }
    }
}

void TextReader::extendRow(std::string_view text)
{
    if (!text.empty()) {
        m_row += text;
        m_rowAwaitsCells = m_row.size() < kLongestRow && cellsOf(wordsOf(m_row)).size() < m_layout.cells();
    }
}

void TextReader::warn(std::int64_t line, const std::string& problem)
{
    constexpr std::size_t kMostWarnings = 20;
    if (m_report.warnings.size() < kMostWarnings) {
        m_report.warnings.push_back(concat("line ", line, ": ", problem));
    } else if (m_report.warnings.size() == kMostWarnings) {
        m_report.warnings.emplace_back("further lines have such faults");
    }
}

bool TextReader::readHeader(const Words& words, std::string_view text)
{
    if (contains(text, "nccl-library=")) {
        const std::string code = split(text.substr(text.find("nccl-library=")), ' ').front();
        openRun().ncclVersionCode = static_cast<int>(parseInteger(code.substr(code.find('=') + 1)).value_or(0));
    } else if (contains(text, "Collective test starting:")) {
        Run& run = openRun();
        run.program = words.back();
    } else if (words[0] == "nThread" || contains(text, "Using devices")) {
        openRun().hosts.clear();
    } else if ((words[0] == "Rank" || words[0] == "Device") && words.size() > 3) {
        readRank(words, text);
    } else if (positionOf(words, {"algbw"}) < words.size()) {
        readColumns(words);
    } else if (contains(text, "Out of bounds values") || contains(text, "Avg bus bandwidth")) {
        finishRow();
        if (!m_report.runs.empty()) {
            m_report.runs.back().isComplete = true;
        }
        if (contains(text, "FAILED")) {
            warn(m_lineNumber, "the test found wrong data");
        }
    } else {
        return false;
    }
    return true;
}

void TextReader::readRank(const Words& words, std::string_view text)
{
    // With NCCL_TESTS_SPLIT several groups run at once, and the figures are those of one.
    const std::int64_t rank = parseInteger(words[1]).value_or(-1);
    const bool listsDevice = words[0] == "Device" || positionOf(words, {"on"}) < words.size();
    if (rank < 0 || std::cmp_greater_equal(rank, kMostRanks) || !listsDevice ||
        parseInteger(wordAfter(words, "Group")).value_or(0) != 0) {
        return;
    }
    if (++m_ranks > kMostRanks) {
        throw InputError(concat("it lists more than the limit of ", formatCount(kMostRanks), " ranks"));
    }
    Run& run = openRun();
    run.hosts.push_back(printable(wordAfter(words, "on")));
    m_hosts.insert(run.hosts.back());
    if (run.gpu.empty() && contains(text, "] ")) {
        run.gpu = printable(trimmed(text.substr(text.find("] ") + 1)));
    }
}

void TextReader::readColumns(const Words& words)
{
    Run& run = openRun();
    run.period = positionOf(words, {"res"}) < words.size()
                     ? Period::Oldest
                     : (positionOf(words, {"error"}) < words.size() ? Period::Middle : Period::Current);
    run.hasReductionColumn = positionOf(words, {"redop", "op"}) < words.size();

    const std::size_t time = positionOf(words, {"time", "cputime"});
    const std::size_t check = positionOf(words, {"res", "error", "#wrong", "wrong"});
    const std::size_t perIteration = positionOf(words, {"i_min"}) < words.size() ? 4 : 0;
    m_layout = {.isKnown = true,
                .hasRoot = positionOf(words, {"root"}) < words.size(),
                .groups = static_cast<std::size_t>(std::ranges::count(words, "algbw")),
                .groupWidth = 4 + perIteration,
                .checkColumn = check > time && check - time < 4 + perIteration ? check - time : 3,
                .showsCpuTime = positionOf(words, {"cputime"}) < words.size()};
}

Run& TextReader::openRun()
{
    finishRow();
    if (m_report.runs.empty() || !m_report.runs.back().lines.empty()) {
        m_report.runs.emplace_back();
        m_layout = {};
    }
    return m_report.runs.back();
}

Timing TextReader::timingIn(std::span<const std::string> cells, const Layout& layout, std::int64_t bytes) const
{
    Timing timing{parseNumber(cells[0]), parseNumber(cells[1]).value_or(0), parseNumber(cells[2]).value_or(0)};
    if (layout.checkColumn < cells.size()) {
        timing.check = parseNumber(cells[layout.checkColumn]);
    }
    // Below this, two decimals say too little about the time.
    constexpr double kLeastBandwidth = 0.1;
    const auto implied = timing.algorithmBandwidth >= kLeastBandwidth
                             ? std::optional(static_cast<double>(bytes) / timing.algorithmBandwidth / 1000)
                             : std::nullopt;
    if (layout.showsCpuTime) {
        timing.microseconds = implied;
    }
    const bool inMilliseconds = layout.isKnown
                                    ? m_report.runs.back().period == Period::Oldest
                                    : implied && timing.microseconds && *implied > 100 * *timing.microseconds;
    if (inMilliseconds && timing.microseconds) {
        timing.microseconds = std::round(*timing.microseconds * 1e6) / 1e3;
    }
    return timing;
}

void TextReader::finishRow()
{
    if (m_row.empty()) {
        return;
    }
    m_rowAwaitsCells = false;
    const Words words = wordsOf(std::exchange(m_row, {}));
    const Words all = cellsOf(words);
    Layout layout = m_layout;
    if (!layout.isKnown) {
        // Rows that were pasted without their header, or just some line that starts like one.
        layout.hasRoot = all.size() % 4 == 1;
        layout.groupWidth = all.size() >= 16 ? 8 : 4;
        if (all.size() != layout.cells()) {
            return;
        }
    }
    const auto cells = std::span(all).subspan(std::min<std::size_t>(layout.hasRoot ? 1 : 0, all.size()));
    if (cells.size() < layout.groupWidth) {
        warn(m_rowLineNumber, concat("the row for ", words[0], " bytes is cut off, and is left out"));
        return;
    }
    if (++m_rows > kMostRows) {
        throw InputError(concat("it has more than the limit of ", formatCount(kMostRows), " rows"));
    }
    if (m_report.runs.empty()) {
        m_report.runs.emplace_back();
    }
    Line line{.bytes = *parseInteger(words[0]),
              .count = *parseInteger(words[1]),
              .type = words[2],
              .reduction = isCell(words[3]) ? "" : words[3]};
    if (layout.hasRoot) {
        line.root = static_cast<int>(parseInteger(all[0]).value_or(-1));
    }
    line.outOfPlace = timingIn(cells.first(layout.groupWidth), layout, line.bytes);
    if (cells.size() >= 2 * layout.groupWidth) {
        line.inPlace = timingIn(cells.subspan(layout.groupWidth), layout, line.bytes);
    }
    Run& run = m_report.runs.back();
    if (!layout.isKnown) {
        run.hasReductionColumn = !line.reduction.empty();
        run.period = run.hasReductionColumn && line.root && (line.root < 0 || line.reduction == "none")
                         ? Period::Current
                         : Period::Middle;
    }
    run.lines.push_back(std::move(line));
}

Report TextReader::finish()
{
    finishRow();
    return std::move(m_report);
}

} // namespace shardtune::nccl_tests
