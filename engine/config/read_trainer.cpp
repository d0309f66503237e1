#include "engine/config/read_trainer.h"

#include "engine/config/field.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace shardtune {

extern const char* const kParallelizerPresetsJson;

namespace {

const Json& parallelizerPresets()
{
    static const Json presets = parseJson(kParallelizerPresetsJson, "parallelizer.json");
    return presets;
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

/// `true` is short for an empty object.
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
    section.warnOfKeysOtherThan({"steps", "dtype"});
    trainer.steps = section["steps"].count().value_or(trainer.steps);
    return trainer;
}

ProgramOptions readProgramOptions(const Field& root)
{
    const Field section = root["parallelizer"];
    const std::vector<std::string> presets = parallelizerPresetNames();
    const std::size_t preset =
        section["preset"].choice(std::vector<std::string_view>(presets.begin(), presets.end())).value_or(0);
    ProgramOptions options;
    for (const auto& [name, value] : parallelizerPresets().at(presets[preset]).items()) {
        setProgramOption(options, name, scalarText(value));
    }

    readOption(options, "dtype", root["model_cfg"]["dtype"]);
    readOption(options, "sequence_parallel", root.firstOf({"use_sequence_parallel", "use_sequence_paralel"}));
    std::vector<std::string> known = programOptionNames();
    for (const std::string& name : known) {
        readOption(options, name, section[name]);
    }
    if (hasTrainerSection(root)) {
        readOption(options, "dtype", root["builtin_trainer"]["dtype"]);
    }
    known.emplace_back("preset");
    section.warnOfKeysOtherThan(known);
    return options;
}

std::vector<std::string> parallelizerPresetNames()
{
    std::vector<std::string> names;
    for (const auto& preset : parallelizerPresets().items()) {
        names.push_back(preset.key());
    }
    return names;
}

} // namespace shardtune
