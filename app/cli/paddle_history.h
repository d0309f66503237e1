#pragma once

#include "app/cli/verbs.h"
#include "engine/paddle/imported_run.h"

#include <string>

namespace shardtune::cli {

void exportPaddleHistory(int run, bool enhanced, const CommonOptions& common);
/// `source` is a history file, or the folder that holds Paddle's trial folders.
void importPaddleHistory(const std::string& source, const ImportOptions& options, CommonOptions& common);

} // namespace shardtune::cli
