#pragma once

#include "engine/base/error.h"
#include "engine/report/table.h"

#include <algorithm>
#include <functional>

// Columns that know how to fill their cells. Each is defined once, in this folder. The command line and the HTML report
// show a Table of them, and the dashboard picks the ones that it has room for by name.
namespace shardtune {

/// How the dashboard heads a column.
struct Caption {
    std::string title;
    /// It is aligned to the right.
    bool isFigure = false;
    /// The tooltip.
    std::string help;
};

template <typename Row>
struct ColumnOf {
    Column column;
    std::function<Value(const Row&)> value;
    Caption caption;
};

template <typename Row>
using ColumnSet = std::vector<ColumnOf<Row>>;

/// The same column for larger rows, from which `partOf` takes what the column reads.
template <typename Row, typename Part, typename PartOf>
ColumnOf<Row> through(const ColumnOf<Part>& source, PartOf partOf)
{
    return {source.column, [value = source.value, partOf](const Row& row) { return value(std::invoke(partOf, row)); },
            source.caption};
}

template <typename Row, typename Part, typename PartOf>
ColumnSet<Row> through(const ColumnSet<Part>& sources, PartOf partOf)
{
    ColumnSet<Row> columns;
    for (const ColumnOf<Part>& source : sources) {
        columns.push_back(through<Row>(source, partOf));
    }
    return columns;
}

template <typename Row>
ColumnSet<Row> operator+(ColumnSet<Row> first, const ColumnSet<Row>& second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// An iterator to the column with that name. Throws Error if there is none.
auto findColumn(auto& columns, const std::string& name)
{
    const auto found = std::ranges::find_if(columns, [&](const auto& each) { return each.column.name == name; });
    if (found == columns.end()) {
        throw Error("no column is named " + name);
    }
    return found;
}

/// Makes the named column a prediction, and appends the two columns with the ends of its 90% interval. `errorOf` gives
/// a row's relative error, if that is known.
template <typename Row, typename ErrorOf>
void addInterval(ColumnSet<Row>& columns, const std::string& name, IntervalText (*show)(const Interval&),
                 ErrorOf errorOf)
{
    findColumn(columns, name)->column.showPrediction = show;
    const ColumnOf<Row> source = *findColumn(columns, name);
    for (const auto end : {&Interval::low, &Interval::high}) {
        columns.push_back({{name + (end == &Interval::low ? "_low" : "_high"), "", nullptr, source.column.round},
                           [value = source.value, errorOf, end](const Row& row) {
                               const Value cell = value(row);
                               const std::optional<double> error = errorOf(row);
                               const auto* figure = std::get_if<double>(&cell);
                               return figure != nullptr && error ? Value(intervalOf(*figure, *error).*end) : Value();
                           }});
    }
}

template <typename Row>
std::vector<Value> cellsOf(const ColumnSet<Row>& columns, const Row& row)
{
    std::vector<Value> cells;
    cells.reserve(columns.size());
    for (const ColumnOf<Row>& each : columns) {
        auto* number = std::get_if<double>(&cells.emplace_back(each.value(row)));
        if (number != nullptr && each.column.round != nullptr) {
            *number = each.column.round(*number);
        }
    }
    return cells;
}

template <typename Row, typename Rows = std::vector<Row>>
Table tableOf(const ColumnSet<Row>& columns, const Rows& rows = {})
{
    Table table;
    for (const ColumnOf<Row>& each : columns) {
        table.columns.push_back(each.column);
    }
    for (const Row& row : rows) {
        table.rows.push_back(cellsOf(columns, row));
    }
    return table;
}

} // namespace shardtune
