#pragma once

#include "engine/store/queries.h"

namespace shardtune::ui {

/// Tells the desktop, through its notification service, how a run ended. Nothing happens where there is none.
void notifyOfEnd(const RunSummary& summary);

} // namespace shardtune::ui
