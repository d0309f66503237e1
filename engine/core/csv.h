#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardtune {

/// One record, with cells quoted as RFC 4180 asks, ending in a line feed.
std::string csvLine(std::span<const std::string> cells);

struct CsvRecord {
    /// Where it starts, from 1.
    int line = 0;
    std::vector<std::string> cells;
};

/// A table whose columns are found by name. Its cells are as the file has them.
class CsvTable {
public:
    /// Reads CSV as spreadsheets save it: with commas, semicolons or tabs, blank rows, and titles above the header.
    /// The header is the first row that has the `landmark` column. Throws InputError.
    CsvTable(std::string_view text, std::string source, std::string_view landmark);

    const std::vector<std::string>& header() const { return m_header; }
    /// Each has a cell for every column.
    const std::vector<CsvRecord>& records() const { return m_records; }

    /// In any letter case, and with spaces for underscores.
    std::optional<std::size_t> findColumn(std::string_view name) const;

    // Each gives nothing for an empty cell or an absent column, and throws InputError for what it cannot read.
    std::optional<std::string> text(const CsvRecord& record, std::string_view column) const;
    /// Also with a decimal comma, where commas do not part the cells.
    std::optional<double> number(const CsvRecord& record, std::string_view column) const;
    /// Also as `8.0`.
    std::optional<int> integer(const CsvRecord& record, std::string_view column, int least) const;
    std::optional<bool> boolean(const CsvRecord& record, std::string_view column) const;

    /// Throws InputError with the line, the column, its value and what would be accepted.
    [[noreturn]] void expected(const CsvRecord& record, std::string_view column, std::string_view accepted) const;
    [[noreturn]] void fail(const CsvRecord& record, const std::string& problem) const;

private:
    void takeHeader(const CsvRecord& record);

    std::string m_source;
    char m_separator = ',';
    std::vector<std::string> m_header;
    std::map<std::string, std::size_t, std::less<>> m_columns;
    std::vector<CsvRecord> m_records;
};

} // namespace shardtune
