#pragma once

#include "engine/cost/simulation.h"

#include <string>

namespace shardtune {

/// In the Trace Event Format, which Perfetto and chrome://tracing open: a process for each stage, and a thread for each
/// lane.
std::string chromeTraceOf(const Timeline& timeline, const std::string& title);

} // namespace shardtune
