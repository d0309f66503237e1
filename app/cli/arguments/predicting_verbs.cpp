#include "app/cli/arguments/groups.h"

namespace shardtune::cli {

void addPredictingVerbs(Verb program)
{
    CommonOptions& common = program.common();
    auto& table = program.keep<std::string>();
    const auto withTable = [&](Verb verb) {
        verb.addPositional("TABLE", table, "A CSV file with a row for each run; docs/search.md has the columns")
            .required();
    };
    withTable(program.addVerb("predict",
                              "Predict step time and memory for a table of runs, and compare with what it measured",
                              [&] { predict(table, common); }));
    withTable(
        program.addVerb("replay", "Run the guided search on a table of measured runs", [&] { replay(table, common); }));

    auto& config = program.keep<ConfigOptions>();
    program
        .addVerb("calibrate", "Measure the speed of a CPU or of a GPU that has no preset, for the predictions",
                 [&] { calibrateDevice(config, common); })
        .addConfig(config);
}

} // namespace shardtune::cli
