#pragma once

#include "engine/config/json.h"
#include "engine/core/dimension.h"

namespace shardtune::cli {

enum class Format { Table, Csv, Json };

struct Column {
    /// In CSV and JSON.
    std::string name;
    /// In a table for people. Empty: the column is left out there.
    std::string heading;
    /// How a table for people shows a number. Null: to four significant digits.
    std::string (*show)(double) = nullptr;
};

/// Results for standard output.
struct Table {
    std::vector<Column> columns;
    std::vector<std::vector<Value>> rows;
};

void printTable(const Table& table, Format format);

Json jsonOf(const Table& table);

/// One of several tables in a report.
struct Section {
    std::string key;
    std::string title;
    Table table;
};

/// For people. Empty ones are left out.
void printSections(std::span<const Section> sections);

/// A row for each strategy, with columns named as Paddle names them. Callers add the cells of the further ones.
Table strategyTable(std::span<const Strategy> strategies, const std::vector<Column>& further = {});

void printWarnings(std::span<const std::string> warnings);

} // namespace shardtune::cli
