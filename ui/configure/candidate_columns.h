#pragma once

#include "ui/common/row_model.h"
#include "ui/configure/preview.h"

#include <vector>

namespace shardtune::ui {

struct CandidateRow {
    Strategy strategy;
    // Predicted. 0 in a table that has no such columns.
    double stepSeconds = 0;
    double memoryMib = 0;
    double fitChance = 0;
};

std::vector<CandidateRow> candidateRows(const Preview& preview);
/// The predictions if there are any, and otherwise a column for each dimension.
std::vector<Column<CandidateRow>> candidateColumns(const Preview& preview);

} // namespace shardtune::ui
