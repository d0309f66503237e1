#pragma once

#include "engine/store/sqlite.h"

// A runner that is killed cannot say so. Whoever reads the database next on the same machine does it instead.
namespace shardtune {

/// Tells this process from every other, on any machine and across reboots.
std::string identityOfThisProcess();

/// Ends, as `interrupted`, each run or benchmark whose runner is known to be gone. Runners on other machines are left
/// alone.
void markInterruptedRuns(Database& database);

/// The host of a run's runner, if this process cannot see whether that lives.
std::optional<std::string> unwatchedHostOf(Database& database, int run);

} // namespace shardtune
