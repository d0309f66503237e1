#pragma once

#include "engine/history/run_history.h"

namespace shardtune {

/// A run as it may leave this machine. The database hides secrets too, but older runs may still have theirs.
RunHistory withoutSecrets(RunHistory history);

} // namespace shardtune
