// kill_benchmark [KILLS [FIRST_SEED]]: kills runners at seeded moments, 200 times unless told, and resumes each run.

#include "tests/support/kill_drill.h"

#include <fmt/format.h>

#include <QCoreApplication>

#include <algorithm>

int main(int argc, char** argv)
{
    const QCoreApplication application(argc, argv);
    const int wanted = argc > 1 ? std::stoi(argv[1]) : 200;
    const unsigned firstSeed = argc > 2 ? std::stoul(argv[2]) : 1;
    shardtune::test::DrillReport total;
    unsigned seed = firstSeed;
    for (; total.kills < wanted; ++seed) {
        const auto report = shardtune::test::drillKills(seed, wanted - total.kills);
        total.kills += report.kills;
        total.trialsCutShort += report.trialsCutShort;
        total.longestCleanUpSeconds = std::max(total.longestCleanUpSeconds, report.longestCleanUpSeconds);
        for (const std::string& fault : report.faults) {
            fmt::print("seed {}: {}\n", seed, total.faults.emplace_back(fault));
        }
        // Without a kill, this would go on for ever.
        if (report.kills == 0 && !report.faults.empty()) {
            break;
        }
    }
    fmt::print(
        "{} kills in {} runs, {} of them during a trial: {} faults. Ranks outlived their runner by {:.2f} s at most\n",
        total.kills, seed - firstSeed, total.trialsCutShort, total.faults.size(), total.longestCleanUpSeconds);
    return total.faults.empty() ? 0 : 1;
}
