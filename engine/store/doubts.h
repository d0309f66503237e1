#pragma once

#include "engine/store/records.h"

// What keeps a lead from being a clear win, apart from noise. Each gives the reason, or an empty text. The trials have
// metrics, and a lead is the fraction by which the winner is faster.
namespace shardtune {

/// `lead` is over the runner-up, if there is one.
std::string doubtAboutWinner(const TrialRecord& winner, std::optional<double> lead);
std::string doubtAboutRival(const TrialRecord& winner, const TrialRecord& rival, double lead, const Metric& metric);

} // namespace shardtune
