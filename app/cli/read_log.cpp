#include "app/cli/verbs.h"

#include "engine/trial/log/log_file.h"

#include <nlohmann/json.hpp>

#include <array>
#include <iostream>

namespace shardtune::cli {

void readLog(const std::string& file, const std::string& metric, const CommonOptions& common)
{
    const LogReport report = readLogFile(file, metric);
    const std::string outcome(kTrialStatusNames[report.outcome()]);
    if (!metric.empty() && report.values.empty()) {
        printWarnings(std::array{file + " has no figure for \"" + metric + '"'});
    }
    if (common.format == Format::Csv) {
        Table table{{{"value"}, {"outcome"}}};
        for (const double value : report.values) {
            table.rows.push_back({value, outcome});
        }
        printTable(table, common.format);
        return;
    }
    Json result = {{"values", report.values}, {"outcome", outcome}};
    if (report.failure) {
        result["cause"] = report.failure->line;
        result["rank"] = toJson(valueOf(report.failure->namedRank));
    }
    std::cout << compactJson(result) << '\n';
}

} // namespace shardtune::cli
