#include "engine/trial/script/script_check.h"

#include "engine/config/diagnostics.h"
#include "engine/config/framework/command_flags.h"
#include "engine/config/variables.h"
#include "engine/core/text.h"
#include "engine/trial/script/job_scripts.h"
#include "engine/trial/script/python_source.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardtune {
namespace {

[[noreturn]] void refuseScript(const Config& config, const std::string& script, const std::string& problem)
{
    throw ConfigError(config.file.string(), "command",
                      printable(script.empty() ? problem : fmt::format("runs {}, which {}", script, problem)));
}

/// Empty unless the Python file starts its ranks itself, without a look at whether it is one.
std::string spawnerIn(const PythonSource& source)
{
    if (source.hasLiteral("RANK") || source.hasLiteral("LOCAL_RANK")) {
        return "";
    }
    for (const char* spawner : {"mp.spawn", "torch.multiprocessing.spawn", "paddle.distributed.spawn", "dist.spawn"}) {
        if (source.names.contains(spawner)) {
            return spawner;
        }
    }
    const bool runsPrograms = std::ranges::any_of(source.names, [](const std::string& name) {
        return name.starts_with("subprocess.") || name.starts_with("os.exec") || name == "os.system";
    });
    const bool namesTorchrun = std::ranges::any_of(source.literals, [](const PythonLiteral& literal) {
        return literal.value.starts_with("torchrun") || literal.value == "torch.distributed.run";
    });
    return runsPrograms && namesTorchrun ? "torchrun" : "";
}

/// Each of its copies would start all the ranks again.
void refuseNestedLauncher(const Config& config, const JobScripts& scripts)
{
    if (config.launch.launcher.kind == LauncherKind::Command || config.cluster.gpus() == 1) {
        return;
    }
    const auto refuse = [&](const std::string& script, const std::string& launcher) {
        refuseScript(config, script,
                     fmt::format(R"(uses {}, but shardtune starts the ranks itself. Leave {} out, or set "launcher": )"
                                 R"("command")",
                                 launcher, launcher));
    };
    // A script may start its launcher only if it is not a rank already.
    const bool knowsOfRanks = scripts.variablesRead.contains("RANK") || scripts.variablesRead.contains("LOCAL_RANK");
    for (const LauncherUse& launcher : scripts.launchers) {
        if (!launcher.isConditional || !knowsOfRanks) {
            refuse(launcher.script, launcher.name);
        }
    }
    for (const Invocation& invocation : scripts.invocations) {
        if (const std::string spawner = spawnerIn(readPythonSource(invocation.pythonFile)); !spawner.empty()) {
            refuse(invocation.pythonFile.filename(), spawner);
        }
    }
}

/// The job would run later and in full, where no trial can measure, end or guard it.
void refuseSubmission(const Config& config, const JobScripts& scripts)
{
    for (const Invocation& invocation : scripts.invocations) {
        const std::string program = std::filesystem::path(invocation.words.front()).filename();
        if (program == "sbatch" || program == "qsub" || program == "bsub") {
            refuseScript(config, invocation.script,
                         concat("would submit a job of its own in every trial, with ", program,
                                R"(. Give the training command itself, and for Slurm set "launcher": "slurm")"));
        }
    }
}

/// Other than one for a folder.
bool hasPlaceholder(const Config& config, const std::string& text)
{
    const std::vector<std::string> known = variableNames(config);
    return std::ranges::any_of(placeholdersIn(text), [&](const std::string& name) {
        return !name.ends_with("_dir") && std::ranges::count(known, name) > 0;
    });
}

void refuseIgnoredArguments(const Config& config, const JobScripts& scripts)
{
    const LaunchSettings& launch = config.launch;
    if (scripts.outerScript.empty() || scripts.usesAllArguments) {
        return;
    }
    const auto refuse = [&](const std::string& what) {
        refuseScript(config, scripts.outerScript,
                     fmt::format(R"(would ignore {}. End its training command with "$@")", what));
    };
    if (launch.preset) {
        refuse(fmt::format("the arguments of the {} preset", launch.preset->label));
    }
    const auto given = std::span(launch.command).last(std::min(scripts.outerArguments, launch.command.size()));
    const bool passesStrategy =
        std::ranges::any_of(given, [&](const std::string& word) { return hasPlaceholder(config, word); }) ||
        std::ranges::any_of(launch.injections, [](const Injection& entry) {
            return entry.form == Injection::Form::Arguments && !entry.variable.empty();
        });
    if (passesStrategy && !scripts.mentionsPositions) {
        refuse("the arguments that pass the strategy");
    }
}

/// What a script's flag would undo for some candidate, or an empty text. The last use of a flag wins.
std::string conflictOf(const Config& config, std::span<const Strategy> candidates, const std::string& word,
                       bool comesLast)
{
    const auto isIt = [&](const FlagUse& flag) { return isFlag(word, flag.name); };
    const auto isValued = [&](const FlagUse& flag) { return isIt(flag) && !flag.values.empty(); };
    std::vector<const PresetStep*> steps;
    for (const PresetStep& step : config.launch.preset->steps) {
        if (std::ranges::any_of(step.flags, isIt) || std::ranges::any_of(step.removed, isIt)) {
            steps.push_back(&step);
        }
    }
    const TrialPlace place;
    for (const Strategy& candidate : candidates.first(steps.empty() ? 0 : candidates.size())) {
        bool isRemoved = false;
        bool isSet = false;
        for (const PresetStep* step : steps) {
            if (!step->when.isTrueIn({config, candidate, place})) {
                continue;
            }
            if (comesLast && std::ranges::any_of(step->flags, isValued)) {
                return R"(after "$@", where it overrules the trial's own)";
            }
            isRemoved = isRemoved || std::ranges::any_of(step->removed, isIt);
            isSet = isSet || std::ranges::any_of(step->flags, isIt);
        }
        if (isRemoved && !isSet) {
            return concat("itself, where the trial of ", describe(candidate), " cannot turn it off");
        }
    }
    return "";
}

/// A preset takes flags out of the config's command, but cannot take them out of a script.
void refuseFixedFlags(const Config& config, std::span<const Strategy> candidates, const JobScripts& scripts)
{
    const bool forwards = std::ranges::any_of(scripts.invocations, &Invocation::getsAddedArguments);
    for (const Invocation& invocation : scripts.invocations) {
        if (invocation.script.empty() ||
            !(forwards ? invocation.getsAddedArguments() : !invocation.pythonFile.empty())) {
            continue;
        }
        const std::vector<std::string>& words = invocation.words;
        for (std::size_t index = 1; index < words.size(); ++index) {
            const std::string& word = words[index];
            if (std::ranges::count(words, word) <= std::ranges::count(config.launch.command, word)) {
                continue;
            }
            const std::string conflict = conflictOf(config, candidates, word, index > invocation.placeOfAdded());
            if (!conflict.empty()) {
                const std::string name = word.substr(0, word.find('='));
                std::string value = flagValueIn(words, name).value_or(std::string(kAddedArguments));
                const bool isShown = value != kAddedArguments && !contains(value, {&kUnknownText, 1});
                refuseScript(config, invocation.script,
                             fmt::format("gives {} {}. Move `{}` into the config's command", name, conflict,
                                         isShown ? concat(name, ' ', value) : name));
            }
        }
    }
}

} // namespace

void checkScripts(const Config& config, std::span<const Strategy> candidates)
{
    const JobScripts scripts = readJobScripts(config, candidates.front());
    refuseSubmission(config, scripts);
    refuseIgnoredArguments(config, scripts);
    refuseNestedLauncher(config, scripts);
    if (config.launch.preset) {
        refuseFixedFlags(config, candidates, scripts);
    }
}

} // namespace shardtune
