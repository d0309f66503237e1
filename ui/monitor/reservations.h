#pragma once

#include "engine/store/standings.h"

namespace shardtune::ui {

/// All that qualifies a win, a line for each kind: ties and doubts, a search cut short, and the strategies that are
/// ruled out. Empty if the win is clear.
std::string reservationsAbout(const Standings& standings);

} // namespace shardtune::ui
