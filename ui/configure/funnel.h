#pragma once

#include "ui/common/bar_chart.h"
#include "ui/configure/preview.h"

namespace shardtune::ui {

std::int64_t totalRemoved(const Space& space);

/// How many strategies are left after each rule, and last, how many of them are predicted to fit.
Bars funnelOf(const Ranking& ranking);

} // namespace shardtune::ui
