#include "app/cli/table.h"

#include "engine/core/csv.h"
#include "engine/core/strategy_columns.h"
#include "engine/core/text.h"
#include "engine/core/units.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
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

/// Cell by cell, which is several times quicker than by way of objects.
void printJson(const Table& table)
{
    std::vector<std::string> keys;
    for (const Column& column : table.columns) {
        keys.push_back(concat(keys.empty() ? "" : ",", compactJson(column.name), ':'));
    }
    std::string text = "[";
    for (const auto& row : table.rows) {
        text += &row == table.rows.data() ? "\n  {" : ",\n  {";
        for (std::size_t column = 0; column < row.size(); ++column) {
            const auto* count = std::get_if<std::int64_t>(&row[column]);
            const auto* figure = std::get_if<double>(&row[column]);
            const bool isPlain =
                count != nullptr || (figure != nullptr && std::isfinite(*figure) && *figure != std::floor(*figure));
            text.append(keys[column]).append(isPlain ? valueText(row[column]) : compactJson(toJson(row[column])));
        }
        text += '}';
    }
    std::cout << text << "\n]\n";
}

std::string shownText(const Value& value, const Column& column)
{
    constexpr std::size_t kWidestCell = 240;
    if (const auto* number = std::get_if<double>(&value)) {
        return (column.show != nullptr ? column.show : formatFigure)(*number);
    }
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? printable(shortened(*text, kWidestCell)) : valueText(value, "-");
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
        cells.reserve(lines.size());
        bool numeric = false;
        for (const auto& row : table.rows) {
            cells.push_back(shownText(row[index], column));
            numeric = numeric || std::holds_alternative<double>(row[index]) ||
                      std::holds_alternative<std::int64_t>(row[index]);
        }
        const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
        for (std::size_t line = 0; line < lines.size(); ++line) {
            const std::size_t padding = width - cells[line].size();
            lines[line].append(numeric ? padding : 0, ' ').append(cells[line]).append(numeric ? 2 : padding + 2, ' ');
        }
    }
    std::string text;
    for (const std::string& line : lines) {
        text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
    }
    std::cout << text;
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

Table strategyTable(std::span<const Strategy> strategies, const std::vector<Column>& further)
{
    const std::vector<StrategyColumn> shown = columnsFor(strategies);
    Table table;
    for (const StrategyColumn& column : shown) {
        table.columns.push_back({column.key, column.term});
    }
    table.columns.insert(table.columns.end(), further.begin(), further.end());
    for (const Strategy& strategy : strategies) {
        std::vector<Value>& row = table.rows.emplace_back();
        row.reserve(table.columns.size());
        for (const StrategyColumn& column : shown) {
            row.push_back(column.valueIn(strategy));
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
