#pragma once

#include "engine/runtime/backend.h"

// Checks that hold for every backend.
namespace shardtune::test {

/// The self-test on that many ranks, which runs every collective in every type, in place and out of place.
void checkSelfTest(BackendFactory makeBackend, int ranks);

/// Each other rank must name the one that leaves, hangs or never comes, whichever rank that is.
void checkLostRanksAreNamed(BackendFactory makeBackend);

} // namespace shardtune::test
