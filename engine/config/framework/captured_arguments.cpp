#include "engine/config/framework/captured_arguments.h"

#include "engine/config/diagnostics.h"
#include "engine/config/document.h"
#include "engine/config/framework/command_flags.h"
#include "engine/config/toml.h"
#include "engine/config/variables.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

std::optional<std::string> textInCommand(const CapturedArgument& argument, std::span<const std::string> words)
{
    if (argument.holdsFlags && argument.flags.empty()) {
        const auto beforeFlags =
            std::ranges::find_if(words, [](const std::string& word) { return word.starts_with("--"); });
        const auto file = std::find_if(words.begin(), beforeFlags,
                                       [](const std::string& word) { return formatOf(word).has_value(); });
        return file != beforeFlags ? std::optional(*file) : std::nullopt;
    }
    for (const FlagUse& flag : argument.flags) {
        if (const auto isOn = argument.isSwitch ? switchIn(words, flag.name) : std::nullopt) {
            return valueText(*isOn);
        }
        if (auto text = flag.takesAnyNumber ? flagValuesIn(words, flag.name) : flagValueIn(words, flag.name)) {
            return text;
        }
    }
    return std::nullopt;
}

/// A script passes the command's own words on after its own, so the command's count.
std::optional<std::string> textInJob(const CapturedArgument& argument, const FrameworkPreset& preset,
                                     std::span<const std::string> words)
{
    const auto text = textInCommand(argument, words);
    return text ? text : textInCommand(argument, preset.wordsInScripts);
}

Json settingsIn(const Config& config, const std::optional<std::string>& name)
{
    const std::filesystem::path file = resolvedPath(config, name.value_or(""));
    if (std::error_code unreadable; !name || !std::filesystem::is_regular_file(file, unreadable)) {
        return {};
    }
    try {
        return lowerCase(file.extension().string()) == ".toml" ? parseToml(readTextFile(file)) : loadDocument(file);
    } catch (const InputError& error) {
        throw ConfigError(config.file.string(), "command",
                          concat("names a file that the preset reads: ", error.what()));
    }
}

/// The Hugging Face Trainer fills in "auto", so that states nothing.
std::optional<std::string> textAtKey(const Json& settings, const std::string& key)
{
    const Json* value = key.empty() ? nullptr : findValue(settings, key);
    if (value == nullptr || value->is_null() || value->is_object() || *value == "auto") {
        return std::nullopt;
    }
    std::vector<std::string> items;
    for (const Json& item : *value) {
        items.push_back(item.is_structured() ? compactJson(item) : scalarText(item));
    }
    return join(items, " ");
}

/// `--training.seq-len` is the key `training.seq_len`.
std::string keyOfFlag(std::string flag)
{
    flag.erase(0, flag.find_first_not_of('-'));
    std::ranges::replace(flag, '-', '_');
    return flag;
}

std::optional<std::string> textInEnvironment(const Config& config, const std::string& name)
{
    if (config.launch.environment.contains(name)) {
        return config.launch.environment.at(name);
    }
    const char* inherited = name.empty() ? nullptr : std::getenv(name.c_str());
    return inherited != nullptr ? std::optional<std::string>(inherited) : std::nullopt;
}

Json readFlagsFile(const Config& config)
{
    const FrameworkPreset& preset = *config.launch.preset;
    const auto file = std::ranges::find_if(preset.arguments, &CapturedArgument::holdsFlags);
    return file != preset.arguments.end() ? settingsIn(config, textInJob(*file, preset, config.launch.command))
                                          : Json();
}

/// The preset does not edit that file, and the framework may accept more in it, such as a key that stands twice.
Json flagsFileIfReadable(const Config& config)
{
    try {
        return readFlagsFile(config);
    } catch (const ConfigError&) {
        return {};
    }
}

} // namespace

void requireReadableFlagsFile(const Config& config)
{
    readFlagsFile(config);
}

Variables capturedArguments(const Config& config, std::span<const std::string> words)
{
    const FrameworkPreset& preset = *config.launch.preset;
    const Json flagsInFile = flagsFileIfReadable(config);
    const bool readsKeys =
        std::ranges::any_of(preset.arguments, [](const CapturedArgument& each) { return !each.key.empty(); });
    const Json source = readsKeys ? settingsIn(config, sourceFileNameOf(config)) : Json();

    Variables values;
    for (const CapturedArgument& argument : preset.arguments) {
        std::optional<std::string> text = textInJob(argument, preset, words);
        for (const FlagUse& flag : argument.flags) {
            text = text ? text : textAtKey(flagsInFile, keyOfFlag(flag.name));
        }
        text = text ? text : textAtKey(source, argument.key);
        text = text ? text : textInEnvironment(config, argument.environmentVariable);
        values.emplace_back(argument.variable, argument.isSwitch ? Value(switchWord(text.value_or("")).value_or(false))
                                                                 : valueFromText(text.value_or("")));
    }
    return values;
}

Formula argumentFormula(const std::string& variable)
{
    const auto valueIn = [variable](const Scope& scope) -> Value {
        if (scope.arguments != nullptr) {
            return *findVariable(*scope.arguments, variable);
        }
        const Variables captured = capturedArguments(scope.config, scope.config.launch.command);
        return *findVariable(captured, variable);
    };
    return {valueIn, {variable}};
}

std::optional<std::string> sourceFileNameOf(const Config& config)
{
    const FrameworkPreset& preset = *config.launch.preset;
    const auto argument = std::ranges::find(preset.arguments, preset.fileSource, &CapturedArgument::variable);
    return argument != preset.arguments.end() ? textInJob(*argument, preset, config.launch.command) : std::nullopt;
}

} // namespace shardtune
