#pragma once

#include "app/cli/table.h"
#include "engine/config/diagnostics.h"
#include "engine/search/ranked_candidates.h"

#include <string>

// What is printed and saved beside a table of predictions.
namespace shardtune::cli {

/// Says on standard error which benchmarks priced the links, and why others did not. Where none is stored, the columns
/// of CSV and JSON say it all.
void printLinkUse(const LinkUse& use, const CostInputs& inputs, Format format);

/// Says on standard error which earlier runs corrected the predictions, and which are too far off to.
void printCorrection(const CostInputs& inputs);

/// Prints the predicted best candidate, if there is one, with its figures on standard error.
void printPredictedBest(const RankedCandidates& ranked, std::optional<double> tokenBudget);

void warnOfGuesswork(const CostInputs& inputs, const std::string& source, Warnings& warnings);

void saveTrace(CostModel& model, const Strategy& strategy, const std::string& file, bool force);

} // namespace shardtune::cli
