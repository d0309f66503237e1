#include "engine/tuner/new_config.h"

#include "engine/base/text.h"
#include "engine/config/command_check.h"
#include "engine/config/document.h"
#include "engine/config/field.h"
#include "engine/config/framework/captured_arguments.h"
#include "engine/config/framework/preset_files.h"
#include "engine/config/framework/stated_job.h"
#include "engine/config/gpu_presets.h"
#include "engine/config/presets.h"
#include "engine/config/read_config.h"
#include "engine/config/read_model.h"
#include "engine/launch/node/node_description.h"
#include "engine/launch/preset_scripts.h"
#include "engine/search/space/space.h"
#include "engine/tuner/preset_starter.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

/// A file's sizes are copied, so that the config does not depend on where that file lies.
Json modelSectionOf(const NewConfigRequest& request, Warnings& warnings)
{
    if (const auto preset = modelPresets().find(request.model)) {
        return {{"preset", *preset}};
    }
    if (std::error_code notAPath; request.model.empty() || !std::filesystem::exists(request.model, notAPath)) {
        throw InputError(fmt::format("the model \"{}\" is neither a Hugging Face config.json nor one of {}",
                                     request.model, join(modelPresets().names(), ", ")));
    }
    return modelKeysFromHuggingFace(request.model, warnings);
}

Json jobSectionsOf(const NewConfigRequest& request, Warnings& warnings)
{
    constexpr int kUsualLength = 4096;
    constexpr std::int64_t kSamplesPerGpu = 8;
    const int usual = findGpuPreset(request.gpu).value_or(Gpu()).usualPerNode;
    const int local = countLocalGpus();
    const int perNode = request.gpusPerNode.value_or(request.gpu.empty() && local > 0 ? local : usual);
    Json document = {{"nodes", request.nodes}, {"gpus_per_node", perNode}};
    if (!request.gpu.empty()) {
        document["gpu"] = request.gpu;
    } else if (local == 0) {
        warnings.emplace_back(
            "No GPU is named and this machine has none, so here the config stands for CPU processes.");
    }
    Json model = modelSectionOf(request, warnings);
    model["seq_length"] = request.sequenceLength.value_or(kUsualLength);
    model["global_batch_size"] = request.globalBatch ? *request.globalBatch : kSamplesPerGpu * request.nodes * perNode;
    document["model_cfg"] = model;
    return document;
}

void addBuiltInTrainer(Json& document)
{
    document["builtin_trainer"] = {{"steps", TrainerSettings().steps}};
    for (const char* key : {"dp_degree", "mp_degree", "pp_degree", "sharding_degree", "sharding_stage",
                            "micro_batch_size", "use_recompute"}) {
        document[key] = "auto";
    }
}

Config readNewConfig(const Json& document, const NewConfigRequest& request, const std::filesystem::path& file,
                     Warnings& warnings)
{
    Config config = readConfig(document, file, warnings, countLocalGpus);
    config.workingFolder = request.workingFolder;
    config.launch.command = request.command.empty() ? config.launch.command : request.command;
    letPresetSeeScripts(config);
    return config;
}

void requireAgreement(const char* what, std::optional<int> wanted, const std::optional<StatedCount>& stated)
{
    if (wanted && stated && *wanted != stated->value) {
        throw InputError(fmt::format("{} is {}, but the command has {} ({}); leave one of them out", what, *wanted,
                                     stated->value, stated->source));
    }
}

void requireIfUnreadable(const char* what, const char* option, bool isGiven, const std::string& source,
                         std::vector<std::string>& lacking)
{
    if (!isGiven && !source.empty()) {
        lacking.push_back(fmt::format("the {} follows from {}, which is known only once the job runs; give {}", what,
                                      source, option));
    }
}

/// Replaces the default batch size, sequence length and precision by those in the command, and says which defaults
/// remain.
void takeJobFromCommand(Json& model, const NewConfigRequest& request, const Config& config, Warnings& advice)
{
    if (!request.globalBatch) {
        requireReadableFlagsFile(config);
    }
    const StatedJob stated = statedJobOf(config);
    requireAgreement("the global batch (--global-batch)", request.globalBatch, stated.globalBatch);
    requireAgreement("the sequence length (--seq-length)", request.sequenceLength, stated.sequenceLength);
    if (const auto conflict = modelConflictOf(config)) {
        throw InputError(
            concat("the model (--model) ", *conflict, "; name the config.json of the model that it trains"));
    }
    std::vector<std::string> lacking;
    requireIfUnreadable("global batch", "--global-batch", request.globalBatch.has_value(), stated.unreadableBatchSource,
                        lacking);
    requireIfUnreadable("sequence length", "--seq-length", request.sequenceLength.has_value(),
                        stated.unreadableLengthSource, lacking);
    if (!lacking.empty()) {
        throw InputError(join(lacking, ". Also, "));
    }
    const auto settle = [&](const char* key, const auto& value) {
        if (value) {
            model[key] = *value;
        } else {
            advice.push_back(fmt::format("The command does not tell model_cfg.{}, so {} is assumed. Correct it if your "
                                         "job has another.",
                                         key, scalarText(model[key])));
        }
    };
    const std::optional<int> otherBatch = request.globalBatch ? request.globalBatch : stated.defaultGlobalBatch;
    settle("global_batch_size", stated.globalBatch ? stated.globalBatch->value : otherBatch);
    settle("seq_length", stated.sequenceLength ? stated.sequenceLength->value : request.sequenceLength);
    settle("dtype", stated.dataType);
    if (!stated.precision.empty()) {
        model["precision"] = stated.precision;
    }
    if (stated.mtpLayers && *stated.mtpLayers != config.model.mtpLayers) {
        model["mtp_layers"] = *stated.mtpLayers;
    }
}

void addFramework(Json& document, const NewConfigRequest& request, const std::filesystem::path& file, Warnings& advice)
{
    document["framework"] =
        formatOf(request.framework) ? std::filesystem::absolute(request.framework).string() : request.framework;
    const Config config = readNewConfig(document, request, file, advice);
    if (!config.launch.preset) {
        throw InputError(fmt::format("{} has no preset to launch it; expected {} or one of {}", request.framework,
                                     kBuiltInFramework, join(launchableFrameworks(), ", ")));
    }
    const PresetDocument preset = *resolvePreset(Field(document, file.string(), advice)["framework"], {});
    const Field starter = Field(*preset.keys, preset.source, advice)["new_config"];
    document["model_cfg"]["dtype"] = "bf16";
    document["model_cfg"]["flash_attention"] = true;
    if (!request.command.empty()) {
        takeJobFromCommand(document["model_cfg"], request, config, advice);
    }
    // The space suits the job as the command has it.
    Warnings givenAlready;
    document.update(starterSpaceOf(starter, readNewConfig(document, request, file, givenAlready)));
    document["command"] = request.command.empty() ? starterCommandOf(starter, config) : request.command;
    if (request.command.empty() && starter["advice"].isSet()) {
        advice.push_back(*starter["advice"].text());
    }
}

} // namespace

Json newConfig(const NewConfigRequest& request, const std::filesystem::path& file, std::vector<std::string>& advice)
{
    Json document = jobSectionsOf(request, advice);
    document["search_algo"] = {{"name", "guided"}};
    if (lowerCase(request.framework) != kBuiltInFramework) {
        addFramework(document, request, file, advice);
    } else if (request.command.empty()) {
        addBuiltInTrainer(document);
    } else {
        throw InputError("the built-in trainer takes no command");
    }
    Warnings givenAlready;
    const Config config = readNewConfig(document, request, file, givenAlready);
    refuseMistypedPlaceholders(config);
    requireCandidates(buildSpace(config), config);
    return document;
}

} // namespace shardtune
