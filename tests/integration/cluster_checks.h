#pragma once

#include "tests/support/servers.h"

// What every launcher of a cluster must do. `launcher` is the config's section for two nodes.
namespace shardtune::test {

void checkBuiltInTrainerSpansNodes(const Workbench& bench, const std::string& launcher);
void checkBenchmarkSpansNodes(const Workbench& bench, const std::string& launcher);
void checkArgumentsAndFilesArrive(const Workbench& bench, const std::string& launcher);
void checkTwoTrialsRunAtOnce(const Workbench& bench, const std::string& launcher);
/// `disturb` is called while the first trial's ranks run. The trial must be run again, and nothing be left.
void checkTrialIsRetriedAfter(const Workbench& bench, const std::string& launcher,
                              const std::function<void()>& disturb);
void checkNoProcessIsLeft(const Workbench& bench);

} // namespace shardtune::test
