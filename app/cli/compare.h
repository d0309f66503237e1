#pragma once

#include "app/cli/verbs.h"

// The verbs that take a selection of runs, or bring one in.
namespace shardtune::cli {

enum class ExportKind { Csv, Report, Run };
inline constexpr auto kExportKindNames = enumNames<ExportKind>("csv", "report", "run");

void compareRuns(const std::vector<int>& runs, const CommonOptions& common);
/// An empty `file` is standard output.
void exportRuns(const std::vector<int>& runs, ExportKind kind, const std::string& file, bool force,
                CommonOptions& common);
void importRunFile(const std::string& file, CommonOptions& common);

} // namespace shardtune::cli
