#pragma once

#include "engine/store/queries.h"

namespace shardtune {

/// Whether each word of the text occurs, in any letter case, in the run's name, tags, note, state, start, hosts,
/// environment or winning strategy. `tag:NAME` asks for just that tag, and a number also finds the run that has it.
bool matchesSearch(const RunSummary& summary, std::string_view text);

} // namespace shardtune
