#pragma once

#include "engine/cost/inputs.h"
#include "engine/import/table_row.h"

#include <filesystem>
#include <set>

// The job that a row of measured runs describes: its model, options and cluster, without its strategy.
namespace shardtune {

/// Equal for the rows of one tuning problem. A sweep's name alone does not make rows comparable.
std::string problemKeyOf(const TableRow& row);

/// A `model` is looked for in `folder`. `remarks` gets what had to be assumed. Throws UnpricedRow.
CostInputs costInputsOf(const TableRow& row, const std::filesystem::path& folder, std::set<std::string>& remarks,
                        const Fit& fit);

} // namespace shardtune
