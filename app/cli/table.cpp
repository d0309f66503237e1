#include "app/cli/table.h"

#include "engine/core/csv.h"
#include "engine/core/text.h"
#include "engine/core/units.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <utility>

namespace shardtune::cli {
namespace {

void printCsv(const Table& table)
{
    std::vector<std::string> cells;
    std::ranges::transform(table.columns, std::back_inserter(cells), &Column::name);
    std::string text = csvLine(cells);
    for (const auto& row : table.rows) {
        std::ranges::transform(row, cells.begin(), [](const Value& value) { return valueText(value); });
        text += csvLine(cells);
    }
    std::cout << text;
}

Json objectOf(const Table& table, const std::vector<Value>& row)
{
    Json object = Json::object();
    for (std::size_t column = 0; column < row.size(); ++column) {
        object[table.columns[column].name] = toJson(row[column]);
    }
    return object;
}

void printJson(const Table& table)
{
    std::string_view separator = "\n";
    std::cout << '[';
    for (const auto& row : table.rows) {
        std::cout << std::exchange(separator, ",\n") << "  " << compactJson(objectOf(table, row));
    }
    std::cout << "\n]\n";
}

std::string shownText(const Value& value, const Column& column)
{
    constexpr std::size_t kWidestCell = 240;
    if (const auto* number = std::get_if<double>(&value)) {
        return (column.show != nullptr ? column.show : formatFigure)(*number);
    }
    return printable(shortened(valueText(value, "-"), kWidestCell));
}

void printAligned(const Table& table)
{
    std::vector<std::string> lines(table.rows.size() + 1);
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        const Column& column = table.columns[index];
        if (column.heading.empty()) {
            continue;
        }
        std::vector<std::string> cells = {column.heading};
        bool numeric = false;
        for (const auto& row : table.rows) {
            cells.push_back(shownText(row[index], column));
            numeric = numeric || std::holds_alternative<double>(row[index]) ||
                      std::holds_alternative<std::int64_t>(row[index]);
        }
        const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
        for (std::size_t line = 0; line < lines.size(); ++line) {
            lines[line] +=
                numeric ? fmt::format("{:>{}}  ", cells[line], width) : fmt::format("{:<{}}  ", cells[line], width);
        }
    }
    for (const std::string& line : lines) {
        std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
    }
}

} // namespace

void printTable(const Table& table, Format format)
{
    switch (format) {
    case Format::Table:
        printAligned(table);
        break;
    case Format::Csv:
        printCsv(table);
        break;
    case Format::Json:
        printJson(table);
        break;
    }
}

Json jsonOf(const Table& table)
{
    Json rows = Json::array();
    for (const auto& row : table.rows) {
        rows.push_back(objectOf(table, row));
    }
    return rows;
}

void printSections(std::span<const Section> sections)
{
    for (const Section& section : sections) {
        if (!section.table.rows.empty()) {
            std::cout << '\n' << section.title << '\n';
            printAligned(section.table);
        }
    }
}

Table strategyTable(std::span<const Strategy> strategies)
{
    Table table{.rows = std::vector<std::vector<Value>>(strategies.size())};
    for (const Dimension* dimension : dimensionsShownFor(strategies)) {
        table.columns.push_back({std::string(dimension->key), std::string(dimension->term)});
        for (std::size_t row = 0; row < strategies.size(); ++row) {
            table.rows[row].push_back(dimension->valueIn(strategies[row]));
        }
    }
    return table;
}

void printWarnings(std::span<const std::string> warnings)
{
    for (const std::string& warning : warnings) {
        std::cerr << "warning: " << warning << '\n';
    }
}

} // namespace shardtune::cli
