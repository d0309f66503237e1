#include "engine/trial/wrapper_check.h"

#include "engine/config/framework/command_flags.h"
#include "engine/config/variables.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

struct ShellScript {
    std::string name;
    std::string text;
};

bool isShell(const std::filesystem::path& program)
{
    constexpr std::array kShells = {"sh", "bash", "dash", "zsh", "ksh"};
    return std::ranges::count(kShells, program.filename().string()) > 0;
}

std::optional<ShellScript> shellScriptOf(const Config& config)
{
    const std::vector<std::string>& words = config.launch.command;
    auto script =
        std::ranges::find_if(words, [](const std::string& word) { return isShell(word) || word.ends_with(".sh"); });
    if (script != words.end() && isShell(*script)) {
        script = std::find_if(script + 1, words.end(), [](const std::string& word) { return !word.starts_with('-'); });
        if (script != words.end() && script[-1].starts_with('-') && script[-1].ends_with('c')) {
            return ShellScript{"a line of shell", *script};
        }
    }
    if (script == words.end() || !std::filesystem::is_regular_file(resolvedPath(config, *script))) {
        return std::nullopt;
    }
    return ShellScript{*script, readTextFile(resolvedPath(config, *script))};
}

/// The script's words without its comments, also where they stand inside quotes or a list.
std::vector<std::string> wordsIn(const std::string& text)
{
    std::vector<std::string> words;
    for (std::string line : split(text, '\n')) {
        std::ranges::replace_if(line, [](char c) { return contains("\t\r\"'(\\", std::string_view(&c, 1)); }, ' ');
        for (const std::string& word : split(line, ' ')) {
            if (word.starts_with('#')) {
                break;
            }
            if (!word.empty()) {
                words.push_back(word);
            }
        }
    }
    return words;
}

/// The flags that a trial loses and the full training keeps.
std::vector<FlagUse> protectedFlagsOf(const Config& config, const Strategy& strategy)
{
    const TrialPlace place;
    std::vector<FlagUse> flags;
    for (const PresetStep& step : config.launch.preset->steps) {
        if (step.when.reads.contains(kShortRun) && step.when.isTrueIn({config, strategy, place})) {
            std::ranges::copy(step.removed, std::back_inserter(flags));
            std::ranges::copy(step.flags, std::back_inserter(flags));
        }
    }
    return flags;
}

bool isSetByPreset(const FrameworkPreset& preset, const std::string& flag)
{
    return std::ranges::any_of(
        preset.steps, [&](const PresetStep& step) { return std::ranges::count(step.flags, flag, &FlagUse::name) > 0; });
}

} // namespace

void checkShellWrapper(const Config& config, const Strategy& strategy)
{
    const auto script = config.launch.preset ? shellScriptOf(config) : std::nullopt;
    if (!script) {
        return;
    }
    const FrameworkPreset& preset = *config.launch.preset;
    const auto refuse = [&](const std::string& problem) {
        throw ConfigError(config.file.string(), "command", fmt::format("runs {}, which {}", script->name, problem));
    };
    const std::vector<std::string> words = wordsIn(script->text);
    const auto usesArguments = [](const std::string& word) {
        return std::ranges::any_of(std::array{"$@", "${@", "$*", "${*", "$#"},
                                   [&](const char* use) { return contains(word, use); });
    };
    const auto afterLastUse = std::find_if(words.rbegin(), words.rend(), usesArguments).base();
    if (afterLastUse == words.begin()) {
        refuse(fmt::format(R"(would ignore the arguments of the {} preset. End its training command with "$@")",
                           preset.label));
    }
    for (const FlagUse& flag : protectedFlagsOf(config, strategy)) {
        // The last use of a flag wins, so the preset's own overrules one that stands before it.
        const auto first = isSetByPreset(preset, flag.name) ? afterLastUse : words.begin();
        if (!flag.values.empty() && flagValueIn({first, words.end()}, flag.name)) {
            refuse(fmt::format(
                "gives {} itself, where a trial cannot turn it off. Move that flag into the config's command",
                flag.name));
        }
    }
}

} // namespace shardtune
