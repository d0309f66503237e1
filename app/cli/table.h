#pragma once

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

/// A column for each dimension, named as Paddle names them, and a strategy's cells for those.
void addStrategyColumns(Table& table);
void addStrategyCells(std::vector<Value>& row, const Strategy& strategy);

void printWarnings(std::span<const std::string> warnings);

} // namespace shardtune::cli
