#include "app/cli/arguments/groups.h"

namespace shardtune::cli {

void addPredictingVerbs(Verb program)
{
    CommonOptions& common = program.common();
    auto& table = program.keep<std::string>();
    auto& constants = program.keep<std::string>();
    const auto withTable = [&](Verb verb) {
        verb.addPositional("TABLE", table, "A CSV file with a row for each run; docs/search.md has the columns")
            .required();
        verb.addOption("--constants", "FILE", constants,
                       "A file of shardtune-fit, to use in place of the built-in fit to runs");
    };
    withTable(program.addVerb("predict",
                              "Predict step time and memory for a table of runs, and compare with what it measured",
                              [&] { predict(table, constants, common); }));
    withTable(program.addVerb("replay", "Run the guided search on a table of measured runs",
                              [&] { replay(table, constants, common); }));

    auto& config = program.keep<ConfigOptions>();
    program
        .addVerb("calibrate", "Measure the speed of a CPU or of a GPU that has no preset, for the predictions",
                 [&] { calibrateDevice(config, common); })
        .addConfig(config);
}

} // namespace shardtune::cli
