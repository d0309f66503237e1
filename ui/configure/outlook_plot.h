#pragma once

#include "engine/search/outlook.h"
#include "ui/common/plot.h"

namespace shardtune::ui {

/// Predicted speed against memory, with the limit.
Plot outlookPlot(const Outlook& outlook);

} // namespace shardtune::ui
