#pragma once

#include <string>
#include <vector>

namespace shardtune::test {

struct DrillReport {
    /// Those that met a live runner, and of them those that cut a trial short.
    int kills = 0;
    int trialsCutShort = 0;
    /// The longest that a rank outlived its runner.
    double longestCleanUpSeconds = 0;
    /// Each promise that was broken.
    std::vector<std::string> faults;
};

/// Takes one run to its end. Up to `mostKills` times its runner gets SIGKILL at a moment that the seed chooses, and so
/// does the next reader of the database; then it is resumed. An odd seed makes the search guided.
DrillReport drillKills(unsigned seed, int mostKills);

} // namespace shardtune::test
