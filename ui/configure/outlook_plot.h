#pragma once

#include "engine/search/outlook.h"
#include "ui/common/plot.h"

namespace shardtune::ui {

/// Predicted speed against memory, with the limit. The plot holds on to the outlook.
Plot outlookPlot(const std::shared_ptr<const Outlook>& shared);

} // namespace shardtune::ui
