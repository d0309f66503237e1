#include "engine/config/read_trainer.h"

#include "engine/base/text.h"
#include "engine/config/field.h"
#include "engine/config/framework/preset.h"
#include "engine/config/presets.h"
#include "engine/config/schema.h"

#include <nlohmann/json.hpp>

namespace shardtune {

namespace {

std::optional<std::string> readFrameworkName(const Field& field)
{
    if (!field.isSet()) {
        return std::nullopt;
    }
    const auto name = frameworkPresets().find(*field.text());
    if (!name) {
        field.expected("one of " + join(frameworkPresets().names(), ", "));
    }
    return name;
}

void readOption(ProgramOptions& options, std::string_view name, const Field& field)
{
    if (!field.isSet()) {
        return;
    }
    const std::string text = *field.text();
    static const std::map<std::string, std::string> longNames = {
        {"float32", "fp32"}, {"bfloat16", "bf16"}, {"float16", "fp16"}};
    try {
        setProgramOption(options, name, longNames.contains(lowerCase(text)) ? longNames.at(lowerCase(text)) : text);
    } catch (const InputError& accepted) {
        field.expected(accepted.what());
    }
}

/// The options that describe the training, and not the framework's way to do it, may stand in `model_cfg` too.
Field fieldOfOption(const Field& root, const std::string& name)
{
    constexpr std::array kOfTheTraining = {"lora_rank",
                                           "lora_targets",
                                           "weight_quantization",
                                           "optimizer",
                                           "optimizer_state_dtype",
                                           "offload_ratio",
                                           "optimizer_offload_ratio",
                                           "kernel_stack",
                                           "attention_kernel",
                                           "loss_kernel",
                                           "fp8_attention",
                                           "moe_balanced"};
    const Field own = root["parallelizer"][name];
    return own.isSet() || std::ranges::count(kOfTheTraining, name) == 0 ? own : root["model_cfg"][name];
}

/// False for `builtin_trainer: true`, which is short for an empty object.
bool hasTrainerSection(const Field& root)
{
    return root["builtin_trainer"].json().is_object();
}

} // namespace

std::optional<TrainerSettings> readTrainerSettings(const Field& root)
{
    const Field section = root["builtin_trainer"];
    TrainerSettings trainer;
    if (!hasTrainerSection(root)) {
        if (section.isSet() && !section.asBoolean().has_value()) {
            section.expected(R"(an object such as {"steps": 8, "dtype": "fp32"})");
        }
        return section.asBoolean().value_or(false) ? std::optional(trainer) : std::nullopt;
    }
    section.warnOfKeysOtherThan(schemaKeysOf("builtin_trainer"));
    trainer.steps = section["steps"].count().value_or(trainer.steps);
    return trainer;
}

ProgramOptions programOptionsOf(const std::string& framework)
{
    const Json& preset = frameworkPresets()[framework];
    ProgramOptions options =
        preset.contains("like") ? programOptionsOf(preset["like"].get<std::string>()) : ProgramOptions();
    for (const auto& [name, value] : preset.at("parallelizer").items()) {
        setProgramOption(options, name, scalarText(value));
    }
    return options;
}

std::set<std::string> statedOptionsIn(const Field& root)
{
    std::set<std::string> names;
    for (const std::string& name : programOptionNames()) {
        if (fieldOfOption(root, name).isSet() ||
            (name == "master_gradients" && root["model_cfg"]["gradient_dtype"].isSet())) {
            names.insert(name);
        }
    }
    return names;
}

ProgramOptions readProgramOptions(const Field& root, const Config& config)
{
    const Field section = root["parallelizer"];
    ProgramOptions options = programOptionsOf(readFrameworkName(section["preset"]).value_or(config.framework));
    if (config.launch.preset && !section["preset"].isSet()) {
        for (const auto& [name, value] : config.launch.preset->programOptions) {
            setProgramOption(options, name, value);
        }
    }
    // The built-in trainer may imitate a framework's layout, but has only plain attention.
    options.flashAttention = options.flashAttention && config.framework != "builtin";
    if (root["model_cfg"]["dtype"].isText("fp8")) {
        // An fp8 model keeps everything around its GEMMs in bf16.
        options.dtype = DataType::BFloat16;
    } else {
        readOption(options, "dtype", root["model_cfg"]["dtype"]);
    }
    options.flashAttention = root["model_cfg"]["flash_attention"].boolean().value_or(options.flashAttention);
    readOption(options, "use_sequence_parallel", root.firstOf({"use_sequence_parallel", "use_sequence_paralel"}));
    constexpr std::array<std::string_view, 3> kModes = {"LoRA", "SFT", "Pretrain"};
    constexpr int kUsualLoraRank = 16;
    options.loraRank = root["mode"].choice(kModes) == 0 ? kUsualLoraRank : 0;
    for (const std::string& name : programOptionNames()) {
        readOption(options, name, fieldOfOption(root, name));
    }
    if (const auto type = root["model_cfg"]["gradient_dtype"].choice(kFloatTypeNames)) {
        options.masterGradients = *type == DataType::Float32;
    }
    if (hasTrainerSection(root)) {
        readOption(options, "dtype", root["builtin_trainer"]["dtype"]);
    }
    if (config.framework == "builtin") {
        options.kernelStack = KernelStack::Builtin;
        options.lossKernel = LossKernel::InPlace;
    }
    section.warnOfKeysOtherThan(schemaKeysOf("parallelizer"));
    return options;
}

} // namespace shardtune
