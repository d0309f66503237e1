// How long the list of runs takes with 1,000 runs and 100,000 trials stored.

#include "engine/store/queries.h"
#include "engine/store/run_writer.h"
#include "engine/store/schema.h"
#include "tests/benchmarks/timing.h"
#include "tests/support/helpers.h"

#include <fmt/format.h>

int main()
{
    using namespace shardtune;
    const test::Scratch scratch;
    const std::filesystem::path file = scratch.folder() / "history.db";
    Database database = openDatabase(file);
    database.write([&] {
        for (int run = 1; run <= 1000; ++run) {
            RunWriter writer(
                database, createRun(database, {.config = std::string(2000, ' '), .environment = {{"gpu", "H100"}}}).id);
            TrialRecord trial{.reason = std::string(80, 'r'),
                              .result = {.verdict = {TrialStatus::Ok}, .metric = MetricSummary{1}}};
            while (++trial.number <= 100) {
                writer.startTrial(trial);
            }
            trial.number = 100;
            writer.finishTrial(trial);
            writer.endRun(RunState::Finished, "");
        }
    });

    std::size_t listed = 0;
    const double whole = medianSeconds(9, [&] {
        Database fresh = openDatabase(file);
        listed = listRuns(fresh).size();
    });
    fmt::print("open and list {} runs: {:.1f} ms\n", listed, 1000 * whole);

    const std::int64_t seen = listRunChanges(database, 0).last;
    RunWriter(database, 500).recordDiagnosis("changed");
    const double changes = medianSeconds(9, [&] { listed = listRunChanges(database, seen).changed.size(); });
    fmt::print("list the {} that changed: {:.2f} ms\n", listed, 1000 * changes);
}
