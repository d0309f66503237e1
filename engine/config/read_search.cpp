#include "engine/config/read_search.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/config/field.h"
#include "engine/config/schema.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace shardtune {
namespace {

/// Reads `max_mem_usage` as MiB. Paddle takes it in GiB for the memory tool and in MiB beside `buffer`, so a bare
/// number up to 1024 is GiB and a larger one MiB. No GPU's size makes that ambiguous.
std::optional<double> readMemoryCap(const Field& field)
{
    if (!field.isSet()) {
        return std::nullopt;
    }
    const std::string text = lowerCase(*field.text());
    const std::size_t unitStart = std::min(text.find_first_of("gm"), text.size());
    const std::string_view unit = trimmed(std::string_view(text).substr(unitStart));
    const double number = parseNumber(trimmed(std::string_view(text).substr(0, unitStart))).value_or(0);
    const bool isGib = unit == "gib" || unit == "gb" || (unit.empty() && number <= kMibPerGib);
    if (number <= 0 || !(isGib || unit == "mib" || unit == "mb" || unit.empty())) {
        field.expected(R"(an amount of memory, such as "40 GiB" or "40960 MiB")");
    }
    return isGib ? number * kMibPerGib : number;
}

void readMemoryBounds(SearchSettings& search, const Field& root)
{
    if (root["buffer"].asInteger() != 0) {
        search.headroomMib = root["buffer"].positiveNumber().value_or(0);
    }
    search.memoryCapMib = readMemoryCap(root["max_mem_usage"]);
    if (search.memoryCapMib && search.headroomMib >= *search.memoryCapMib) {
        root["buffer"].expected(fmt::format("fewer MiB than the {} of max_mem_usage", *search.memoryCapMib));
    }
    search.memoryTool = root["memory_estimation_tool"].text().value_or("");
    if (!search.memoryTool.empty() && !search.memoryCapMib) {
        root["max_mem_usage"].expected("the limit for the estimates of memory_estimation_tool");
    }
}

/// Warns of grid-only keys where no search is named: their user probably expects Paddle's default, the grid.
void warnOfGridKeys(const Field& root, Algorithm algorithm)
{
    const Field section = root["search_algo"];
    if (algorithm != Algorithm::Guided || section["name"].isSet()) {
        return;
    }
    for (const Field& key :
         {root["schedule_mode"], root["need_baseline"], section["skip_slower"], section["skip_oom"]}) {
        if (key.isSet()) {
            key.warn(R"(has no effect on the guided search, which is the default; set search_algo.name to "grid")");
        }
    }
}

} // namespace

SearchSettings readSearch(const Field& root)
{
    const Field algorithm = root["search_algo"];
    algorithm.warnOfKeysOtherThan(schemaKeysOf("search_algo"));
    SearchSettings search;
    search.algorithm = algorithm["name"].choice(kAlgorithmNames).value_or(search.algorithm);
    readModeSettings(root, search);
    warnOfGridKeys(root, search.algorithm);
    search.skipSlower = algorithm["skip_slower"].boolean().value_or(search.skipSlower);
    search.skipOom = algorithm["skip_oom"].boolean().value_or(!search.mode().isUsersList);
    search.comparesLosses = algorithm["compare_losses"].boolean().value_or(search.comparesLosses);
    const Field patience = algorithm["give_up_after"];
    search.giveUpAfter = patience.asInteger() == 0 ? 0 : patience.count().value_or(search.giveUpAfter);
    search.taskLimit = root["task_limit"].count().value_or(search.taskLimit);
    search.searchSeconds = root["max_search_time"].positiveNumber();
    search.gpuHours = root["max_gpu_hours"].positiveNumber();
    readMemoryBounds(search, root);
    search.resumeFile = root["resume_csv_file_path"].text().value_or("");
    search.usesEarlierRuns = algorithm["use_earlier_runs"].boolean().value_or(search.usesEarlierRuns);
    search.endsTrialsEarly = algorithm["early_stop"].boolean().value_or(search.endsTrialsEarly);
    search.finalistLaunches = algorithm["finalist_launches"].count();
    return search;
}

TrialLimits readLimits(const Field& root)
{
    TrialLimits limits;
    limits.seconds = root["max_time_per_task"].positiveNumber().value_or(limits.seconds);
    limits.firstTrialSeconds = root["warmup_time"].positiveNumber();
    limits.stallSeconds = root["stall_timeout"].positiveNumber().value_or(limits.stallSeconds);
    limits.startupSeconds = root["startup_timeout"].positiveNumber();
    return limits;
}

} // namespace shardtune
