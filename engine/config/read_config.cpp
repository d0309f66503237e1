#include "engine/config/read_config.h"

#include "engine/config/document.h"
#include "engine/config/field.h"
#include "engine/config/job_of.h"
#include "engine/config/read_cluster.h"
#include "engine/config/read_launch.h"
#include "engine/config/read_model.h"
#include "engine/config/read_trainer.h"
#include "engine/core/job_rules.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

/// Paddle's keys that shardtune recognises but does not act on. Each gets a warning of its own.
const std::vector<std::string> kUnsupportedKeys = {"custom_search_dim", "max_mem_usage", "memory_estimation_tool",
                                                   "refined_recompute", "resume_csv_file_path"};
const std::vector<std::string> kUnsupportedAlgorithmKeys = {"conversion", "estimated_num_gpus", "sharding_overlap"};

void checkKeys(const Field& section, std::vector<std::string> known, const std::vector<std::string>& unsupported)
{
    for (const std::string& key : unsupported) {
        if (section[key].isSet() && section[key].json() != false) {
            section[key].warn("is a setting of Paddle's tuner that shardtune does not support; it has no effect");
        }
        known.push_back(key);
    }
    section.warnOfKeysOtherThan(known);
}

void checkTopLevelKeys(const Field& root)
{
    std::vector<std::string> known = {"name",
                                      "nodes",
                                      "gpus_per_node",
                                      "num_gpus",
                                      "inter_node_gbit_s",
                                      "gpu",
                                      "framework",
                                      "token_budget",
                                      "mode",
                                      "model_cfg",
                                      "metric_cfg",
                                      "search_algo",
                                      "schedule_mode",
                                      "schedule_prior",
                                      "invalid_strategy",
                                      "need_baseline",
                                      "enable_mp_prune",
                                      "enable_pp_prune",
                                      "use_sequence_parallel",
                                      "use_sequence_paralel",
                                      "task_limit",
                                      "max_time_per_task",
                                      "warmup_time",
                                      "max_search_time",
                                      "max_gpu_hours",
                                      "buffer",
                                      "stall_timeout",
                                      "startup_timeout",
                                      "command",
                                      "env",
                                      "launcher",
                                      "run_cmd",
                                      "run_best",
                                      "best_cfg_dir",
                                      "configs_csv",
                                      "builtin_trainer",
                                      "parallelizer"};
    for (const Dimension& dimension : dimensions()) {
        known.emplace_back(dimension.key);
    }
    checkKeys(root, known, kUnsupportedKeys);
}

std::vector<Pattern> readPatterns(const Field& list)
{
    std::vector<Pattern> patterns;
    for (const Field& item : list.items()) {
        const std::string text = item.text().value_or("");
        try {
            patterns.emplace_back(text);
        } catch (const InputError& error) {
            item.fail(fmt::format("is {}: {}", compactJson(item.json()), error.what()));
        }
    }
    return patterns;
}

SpaceSettings readSpace(const Field& root, Algorithm algorithm)
{
    SpaceSettings space;
    for (const Dimension& dimension : dimensions()) {
        space.ranges[dimension.id] = readRange(root[dimension.key], dimension);
    }
    space.mode = root["schedule_mode"].choice(kScheduleModeNames).value_or(space.mode);
    // These two are rules of thumb, which only a grid has need of.
    space.keepMpInNode = root["enable_mp_prune"].boolean().value_or(algorithm == Algorithm::Grid);
    space.capPpByNodes = root["enable_pp_prune"].boolean().value_or(algorithm == Algorithm::Grid);
    space.needBaseline = root["need_baseline"].boolean().value_or(false);
    space.invalid = readPatterns(root["invalid_strategy"]);
    space.prior = readPatterns(root["schedule_prior"]);
    const Field list = root["configs_csv"];
    if (algorithm == Algorithm::Customize) {
        space.listFile = list.text().value_or("");
        if (space.listFile.empty()) {
            list.expected("the CSV file whose rows the customize search tries");
        }
    } else if (list.isSet()) {
        list.warn("is read only when search_algo.name is customize");
    }
    return space;
}

SearchSettings readSearch(const Field& root)
{
    const Field algorithm = root["search_algo"];
    checkKeys(
        algorithm,
        {"name", "skip_slower", "skip_oom", "use_earlier_runs", "early_stop", "finalist_launches", "give_up_after"},
        kUnsupportedAlgorithmKeys);
    SearchSettings search;
    search.algorithm = algorithm["name"].choice(kAlgorithmNames).value_or(search.algorithm);
    const bool prunes = search.algorithm != Algorithm::Customize;
    search.skipSlower = algorithm["skip_slower"].boolean().value_or(prunes);
    search.skipOom = algorithm["skip_oom"].boolean().value_or(prunes);
    const Field patience = algorithm["give_up_after"];
    search.giveUpAfter = patience.asInteger() == 0 ? 0 : patience.count().value_or(search.giveUpAfter);
    search.taskLimit = root["task_limit"].count().value_or(search.taskLimit);
    search.searchSeconds = root["max_search_time"].positiveNumber();
    search.gpuHours = root["max_gpu_hours"].positiveNumber();
    if (root["buffer"].asInteger() != 0) {
        search.headroomMib = root["buffer"].positiveNumber().value_or(0);
    }
    search.usesEarlierRuns = algorithm["use_earlier_runs"].boolean().value_or(search.usesEarlierRuns);
    search.endsTrialsEarly = algorithm["early_stop"].boolean().value_or(search.endsTrialsEarly);
    search.finalistLaunches = algorithm["finalist_launches"].count().value_or(search.finalistLaunches);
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

std::optional<Metric> readMetric(const Field& section)
{
    if (!section.isSet()) {
        return std::nullopt;
    }
    section.warnOfKeysOtherThan({"name", "OptimizationDirection", "unit"});
    Metric metric{.name = std::string(trimmed(section["name"].text().value_or("")))};
    if (metric.name.empty()) {
        section["name"].expected("the text that stands beside the figure in the training log");
    }

    const Field unit = section["unit"];
    metric.unit = unit.isSet() ? parseMetricUnit(*unit.text()) : unitOfMetricName(metric.name);
    if (unit.isSet() && !metric.unit) {
        unit.expected("one of " + join(kMetricUnitNames.names, ", "));
    }

    constexpr std::array<std::string_view, 2> kDirections = {"Maximize", "Minimize"};
    const Field direction = section["OptimizationDirection"];
    if (!direction.isSet() && !metric.unit) {
        direction.expected("Maximize or Minimize");
    }
    metric.maximize = direction.isSet() ? direction.choice(kDirections) == 0 : isRate(*metric.unit);
    if (metric.unit && metric.maximize != isRate(*metric.unit)) {
        direction.warn(fmt::format("is {} for a figure in {}, so the slowest strategy will win", *direction.text(),
                                   metric.label()));
    }
    return metric;
}

/// Refuses what the built-in trainer would otherwise have to ignore.
void fitToTrainer(Config& config, const Field& root)
{
    if (!config.launch.command.empty()) {
        root["command"].fail("and builtin_trainer are both given; keep one");
    }
    if (config.launch.launcher == LauncherKind::Command) {
        root["launcher"].expected("one that starts a process for each rank, as the built-in trainer needs");
    }
    for (const char* key : {"cp_degree", "ep_degree", "refined_recompute", "custom_search_dim"}) {
        if (root[key].isSet() && root[key].json() != 1 && root[key].json() != Json::array({1})) {
            root[key].fail("is a dimension that the built-in trainer cannot run; leave it out");
        }
    }
    if (const auto setting = settingBeyondTheTrainer(jobOf(config, {}))) {
        root["model_cfg"][*setting].fail("is something that the built-in trainer cannot run; leave it out");
    }
    if (config.model.isLora || config.model.isFp8) {
        (config.model.isLora ? root["mode"] : root["model_cfg"]["dtype"])
            .fail("is something that the built-in trainer cannot run; leave it out");
    }
    if (!config.launch.injections.empty()) {
        root["run_cmd"].warn("is not used: the built-in trainer is given the whole strategy");
    }
    config.launch.injections.clear();
    if (!config.metric) {
        config.metric = Metric{"tokens_per_second", true, MetricUnit::TokensPerSecond};
    }
}

void warnOfInexactModes(const Config& config, const Field& root)
{
    for (const auto& [id, range] : config.space.ranges) {
        const Dimension& dimension = dimensionOf(id);
        for (const int code : dimension.inexactCodes) {
            if (std::ranges::count(range.codes, code) > 0) {
                root[dimension.key].warn(
                    fmt::format("lists {}, which changes what training computes and not only its speed",
                                valueText(dimension.valueOf(code))));
            }
        }
    }
}

} // namespace

void applyOverrides(Json& document, const ConfigOverrides& overrides)
{
    if (!document.is_object()) {
        return;
    }
    if (overrides.nodes) {
        document["nodes"] = *overrides.nodes;
    }
    if (overrides.gpusPerNode) {
        document["gpus_per_node"] = *overrides.gpusPerNode;
    }
    if (overrides.nodes || overrides.gpusPerNode) {
        document.erase("num_gpus");
    }
    if (!overrides.command.empty()) {
        document["command"] = overrides.command;
        document.erase("builtin_trainer");
    }
    if (overrides.hasPaddleDefaults && document.value("run_best", Json()).is_null()) {
        document["run_best"] = true;
    }
}

Config readConfig(const Json& document, const std::filesystem::path& file, Warnings& warnings,
                  const std::function<int()>& countLocalGpus)
{
    const Field root(document, file.string(), warnings);
    checkTopLevelKeys(root);
    Config config;
    config.file = file;
    config.name = root["name"].text().value_or(file.stem().string());
    config.model = readModel(root, file.parent_path());
    config.search = readSearch(root);
    config.space = readSpace(root, config.search.algorithm);
    config.tokenBudget = root["token_budget"].positiveNumber();
    config.limits = readLimits(root);
    config.metric = readMetric(root["metric_cfg"]);
    config.launch = readLaunchSettings(root);
    config.trainer = readTrainerSettings(root);
    config.framework = readFramework(root, config.trainer.has_value());
    config.options = readProgramOptions(root, config.framework);
    if (config.trainer) {
        fitToTrainer(config, root);
    }
    warnOfInexactModes(config, root);
    config.cluster = readCluster(root, countLocalGpus);
    return config;
}

} // namespace shardtune
