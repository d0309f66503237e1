#include "engine/trial/guard/protection.h"

#include "engine/config/diagnostics.h"
#include "engine/config/document.h"
#include "engine/config/framework/command_flags.h"
#include "engine/config/variables.h"
#include "engine/core/text.h"
#include "engine/trial/guard/file_guard.h"
#include "engine/trial/guard/path_use.h"
#include "engine/trial/guard/settings_values.h"
#include "engine/trial/node/spawn.h"
#include "engine/trial/script/programs.h"
#include "engine/trial/script/python_source.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace shardtune {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProtectionKey = "protect_files";

bool isInTrialFolder(const std::string& value)
{
    return contains(value, "{trial_dir}") || contains(value, kSomeTrialFolder);
}

/// Tells a file that does not exist yet from a folder such as llama-3.1-8b.
bool isNamedAsFile(const fs::path& path)
{
    const std::string extension = path.extension().string();
    return extension.size() > 1 && isLetter(extension[1]) && std::ranges::all_of(extension.substr(1), isWordCharacter);
}

class Protector {
public:
    Protector(Config& config, const Strategy& strategy)
        : m_config(config),
          m_launch(config.launch),
          m_strategy(strategy),
          m_folder(fs::weakly_canonical(fs::absolute(config.workingFolder / ".")))
    {}

    FileGuard protect()
    {
        redirectEntries();
        redirectWords(m_launch.command);
        m_scripts = readJobScripts(m_config, m_strategy);
        redirectVariables();
        m_scripts = readJobScripts(m_config, m_strategy);
        for (const Invocation& invocation : m_scripts.invocations) {
            checkInvocation(invocation);
            checkPythonFile(invocation);
        }
        for (const Invocation& assignment : m_scripts.assignments) {
            checkAssignment(assignment);
        }
        for (const fs::path& file : m_scripts.replacedFiles) {
            if (contains(" .log .out .err ", concat(' ', file.extension().string(), ' ')) &&
                !contains(file.string(), {&kUnknownText, 1}) && !isInTrialFolder(file)) {
                (holdsSomething(file) ? m_guard.logs : m_guard.newLogs).insert(nameOnNodes(file.lexically_normal()));
            }
        }
        std::ranges::for_each(m_scripts.invocations, [&](const Invocation& each) { refuseRemoval(each); });
        m_guard.needsPrivileges = m_scripts.runsPrivilegedProgram;
        return m_guard;
    }

private:
    /// The nodes may have the working folder elsewhere.
    std::string nameOnNodes(const fs::path& path) const
    {
        return liesIn(path, m_folder) ? path.lexically_relative(m_folder) : path;
    }

    PathUse useInConfig(NamedValue named) const
    {
        const Variables variables = variablesOf(m_config, m_strategy, {.folder = kSomeTrialFolder});
        named.value = expandPlaceholders(named.value, variables);
        return {std::move(named), m_folder};
    }

    /// Tells the nodes of a path, if there is one.
    void note(const PathUse& use)
    {
        const PathRole role = use.role();
        std::error_code unreadable;
        if (isInTrialFolder(use.value) || !(role == PathRole::Data || fs::exists(use.path(), unreadable) ||
                                            (role != PathRole::Unknown && m_launch.launcher.isRemote()))) {
            return;
        }
        const std::string name = nameOnNodes(use.path());
        if (role == PathRole::Data) {
            m_guard.shared.insert(name);
        } else if (role == PathRole::Log && use.isKnown() && holdsSomething(use.path())) {
            m_guard.logs.insert(name);
        } else if ((role == PathRole::Output || role == PathRole::Checkpoint) && use.isKnown()) {
            m_guard.outputs.insert(name);
        } else if (use.isKnown() || role != PathRole::Unknown) {
            m_guard.named.insert(name);
        }
        if (role == PathRole::Input) {
            m_guard.unwritten.insert(name);
        }
    }

    /// A checkpoint that does not exist cannot be an input.
    bool isWritten(const PathUse& use) const
    {
        const PathRole role = use.role();
        if (isInTrialFolder(use.value) || role != PathRole::Checkpoint) {
            return !isInTrialFolder(use.value) && (role == PathRole::Output || role == PathRole::Log);
        }
        // Without such an ending it may be the name of a model on a hub.
        const std::string name = lowerCase(use.name);
        const bool isFolder = name.ends_with("dir") || name.ends_with("folder") ||
                              ((contains(name, "ckpt") || contains(name, "checkpoint") || name == "-o") &&
                               isOutputFolderName(use.path()));
        return isFolder && use.isKnown() && !contains(use.value, "://") && !holdsSomething(use.path()) &&
               m_launch.launcher.workingFolder.empty();
    }

    /// Whether the preset gives a trial this flag with a value of its own, or takes it away.
    bool isLeftToPreset(const std::string& name) const
    {
        const TrialPlace place;
        const auto isIt = [&](const FlagUse& flag) { return isFlag(name, flag.name); };
        return m_launch.preset && std::ranges::any_of(m_launch.preset->steps, [&](const PresetStep& step) {
                   return (std::ranges::any_of(step.flags, isIt) || std::ranges::any_of(step.removed, isIt)) &&
                          step.when.isTrueIn({m_config, m_strategy, place});
               });
    }

    /// The path that a trial gets in its place.
    std::string standInFor(const PathUse& use)
    {
        std::string name = fs::path(use.value).filename().string();
        name = name.empty() ? use.path().filename().string() : name;
        std::erase_if(name, [](char c) { return !isWordCharacter(c) && c != '-' && c != '.'; });
        const fs::path folder = kRedirectedFolder;
        const fs::path standIn = folder / (name.find_first_not_of('.') == std::string::npos ? "files" : name);
        // The job may count on a folder that it has, or that its script makes.
        std::error_code unreadable;
        const bool isExpected =
            fs::is_directory(use.path(), unreadable) || (!use.source.empty() && !isNamedAsFile(use.path()));
        m_guard.trialFolders.insert(isExpected ? standIn : folder);
        m_guard.unwritten.insert(nameOnNodes(use.path()));
        return concat("{trial_dir}/", standIn.string());
    }

    /// For a value of the config. Empty if it stays as it is.
    std::string redirected(const NamedValue& named)
    {
        const PathUse use = useInConfig(named);
        note(use);
        if (isWritten(use)) {
            return standInFor(use);
        }
        const std::string file = named.value.substr(named.value.starts_with('@') ? 1 : 0);
        if (use.role() != PathRole::Data && isSettingsFile(file) && !isInTrialFolder(file)) {
            redirectSettings(useInConfig({"", file}));
        }
        return "";
    }

    void redirectWords(std::vector<std::string>& words)
    {
        for (const NamedValue& named : namedValuesIn(words)) {
            std::string& word = words[named.word];
            if (const std::string standIn = redirected(named); !standIn.empty()) {
                word.replace(word.size() - named.value.size(), named.value.size(), standIn);
            }
        }
    }

    void redirectEntries()
    {
        // Edits of settings files are added meanwhile, and come after the user's own.
        std::vector<Injection> entries = std::exchange(m_launch.injections, {});
        for (Injection& entry : entries) {
            const Json constant = Json::parse(entry.constant.empty() ? "null" : entry.constant);
            if (entry.form == Injection::Form::Arguments && entry.variable.empty()) {
                redirectWords(entry.words);
            } else if (constant.is_string()) {
                const std::string standIn = redirected({entry.keyPath, constant.get<std::string>()});
                entry.words.assign(standIn.empty() ? 0 : 1, standIn);
            }
        }
        m_launch.injections.insert(m_launch.injections.begin(), entries.begin(), entries.end());
    }

    /// Whether the job takes something in that role from the path, or from inside it.
    bool isReadAs(PathRole role, const fs::path& path) const
    {
        return std::ranges::any_of(m_scripts.invocations, [&](const Invocation& invocation) {
            return std::ranges::any_of(usesIn(invocation), [&](const PathUse& use) {
                return use.role() == role && use.isKnown() && liesIn(use.path(), path);
            });
        });
    }

    /// A variable that also leads to the job's code, data or first weights must keep its value.
    bool leadsToInputs(const PathUse& variable) const
    {
        const fs::path path = variable.path();
        const auto runsThere = [&](const Invocation& invocation) { return liesIn(invocation.pythonFile, path); };
        return m_scripts.variablesRead.contains(variable.name) && holdsSomething(path) &&
               (isReadAs(PathRole::Input, path) || isReadAs(PathRole::Data, path) ||
                std::ranges::any_of(m_scripts.invocations, runsThere));
    }

    void redirectVariables()
    {
        for (auto& [name, value] : m_launch.environment) {
            const std::string standIn = leadsToInputs(useInConfig({name, value})) ? "" : redirected({name, value});
            value = standIn.empty() ? value : standIn;
            for (const NamedValue& named : namedValuesIn(split(value, ' '))) {
                note(useInConfig(named));
            }
        }

        for (const Invocation& invocation : m_scripts.invocations) {
            for (const PythonLiteral& literal : readPythonSource(invocation.pythonFile).literals) {
                m_pythonStrings.insert(literal.value);
            }
        }
        for (const auto& [name, value] : currentEnvironment()) {
            const PathUse use{{name, value}, m_folder};
            if (use.role() == PathRole::Unknown || m_launch.environment.contains(name)) {
                continue;
            }
            note(use);
            const bool isRead = m_scripts.variablesRead.contains(name) || m_pythonStrings.contains(name);
            if (isRead && isWritten(use) && !leadsToInputs(use)) {
                m_launch.environment[name] = standInFor(use);
            }
        }
    }

    /// The config itself names the file, so a trial can be given a copy.
    void redirectSettings(const PathUse& file)
    {
        if (!m_settingsFiles.insert(file.path()).second) {
            return;
        }
        for (const PathUse& use : usesInSettings(file)) {
            note(use);
            if (isWritten(use) && use.isEditable && canEdit(file, use.name) && !contains(use.value, "${")) {
                m_launch.injections.push_back({.form = Injection::Form::FileEdit,
                                               .key = kProtectionKey,
                                               .words = {standInFor(use)},
                                               .file = file.value,
                                               .keyPath = use.name});
            } else if (!isOverruled(use, m_launch.command)) {
                coverOrRefuse(use);
            }
        }
    }

    static bool canEdit(const PathUse& file, const std::string& key)
    {
        try {
            return !withValue(readScript(file.path()), file.path(), key, "path").empty();
        } catch (const InputError&) {
            return false;
        }
    }

    /// Whether a flag of its name takes the place of a file's setting.
    bool isOverruled(const PathUse& setting, std::span<const std::string> words) const
    {
        const auto overrules = [&](const NamedValue& named) {
            const std::string name = named.name.substr(std::min(named.name.find_first_not_of("-+"), named.name.size()));
            return isFlag(name, setting.name) && isInTrialFolder(named.value);
        };
        return isLeftToPreset("--" + setting.name) || std::ranges::any_of(namedValuesIn(words), overrules);
    }

    /// For a path that the job is told of whatever the command says.
    void coverOrRefuse(const PathUse& use)
    {
        if (use.role() == PathRole::Log || !isWritten(use)) {
            return;
        }
        const bool isRemote = contains(use.value, "://");
        if (use.isKnown() && (isRemote || holdsSomething(use.path()) || isModelFile(use.path()))) {
            refuse(fmt::format("would write to {} in every trial, since {} sets {} where a trial cannot change it. "
                               "Give it in the config's command instead, or use a path in $SHARDTUNE_TRIAL_DIR",
                               isRemote ? use.value : use.path().string(), use.source, use.name));
        }
        if (cover(use) && use.isKnown() && use.role() == PathRole::Output) {
            m_guard.requiredFolders.insert(nameOnNodes(use.path()));
        }
    }

    bool cover(const PathUse& use)
    {
        const bool isNew = !holdsSomething(use.path()) && !isNamedAsFile(use.path()) && !contains(use.value, "://");
        if (isNew) {
            m_guard.newFolders.insert(nameOnNodes(use.path()));
        }
        return isNew;
    }

    /// The last use of a flag counts, so one at the end of the command overrules it. False if none would arrive.
    bool overrule(const PathUse& use, const Invocation& invocation)
    {
        const bool arrives = invocation.getsAddedArguments() && !m_scripts.usesPositions &&
                             std::ranges::count_if(m_scripts.invocations, &Invocation::getsAddedArguments) == 1;
        if (invocation.getsAddedArguments() && isLeftToPreset(use.name)) {
            m_guard.unwritten.insert(nameOnNodes(use.path()));
            return true;
        }
        if (arrives) {
            // Hydra's `+key` only adds a key, and `++key` also replaces one.
            const std::string name =
                use.name.starts_with('+') && !use.name.starts_with("++") ? '+' + use.name : use.name;
            const std::string standIn = standInFor(use);
            m_launch.injections.push_back({.key = kProtectionKey,
                                           .words = name.starts_with('-') ? std::vector{name, standIn}
                                                                          : std::vector{concat(name, '=', standIn)}});
        }
        return arrives;
    }

    void checkInvocation(const Invocation& invocation)
    {
        // The --output of a tool such as curl is no part of the training.
        const bool trains = invocation.getsAddedArguments() || !invocation.pythonFile.empty();
        const std::vector<PathUse> uses = usesIn(invocation);
        for (const PathUse& use : uses) {
            // A step that prepares the data has an output too, which all trials share.
            if (!invocation.getsAddedArguments() && use.role() == PathRole::Output &&
                isReadAs(PathRole::Data, use.path())) {
                continue;
            }
            note(use);
            const bool isLast = std::ranges::none_of(uses, [&](const PathUse& later) {
                return later.word > use.word && !use.name.empty() && isFlag(later.name, use.name);
            });
            if (trains && isLast && isWritten(use)) {
                if (use.word > invocation.placeOfAdded() || !overrule(use, invocation)) {
                    coverOrRefuse(use);
                }
            } else if (trains && use.role() != PathRole::Data && isSettingsFile(use.value)) {
                checkSettings(use, invocation);
            }
        }
    }

    /// A script names the file, so no copy can take its place.
    void checkSettings(const PathUse& file, const Invocation& invocation)
    {
        if (m_settingsFiles.insert(file.path()).second) {
            for (const PathUse& use : usesInSettings(file)) {
                note(use);
                if (!isOverruled(use, invocation.words)) {
                    coverOrRefuse(use);
                }
            }
        }
    }

    bool isGiven(const std::string& option, const Invocation& invocation) const
    {
        const auto gives = [&](std::span<const std::string> words) {
            return std::ranges::any_of(words, [&](const std::string& word) { return isFlag(word, option); });
        };
        return gives(invocation.words) ||
               (invocation.getsAddedArguments() && std::ranges::any_of(m_launch.injections, gives, &Injection::words));
    }

    /// Code may never reach a path that it names, so none is refused.
    void checkPythonFile(const Invocation& invocation)
    {
        for (const PathUse& use : usesInPython(invocation)) {
            note(use);
            if (use.name.starts_with('-') && isGiven(use.name, invocation)) {
                continue;
            }
            const bool isRedirected = use.isDefault && isWritten(use) && overrule(use, invocation);
            const bool creates = use.name.ends_with("save_pretrained") ||
                                 (use.name.ends_with("makedirs") && isOutputFolderName(use.path()));
            const bool isOutputFolder =
                use.role() == PathRole::Output && (use.name.starts_with('-') || contains(lowerCase(use.name), "dir"));
            if (!isRedirected && use.isKnown() && (creates || isOutputFolder)) {
                cover(use);
            }
        }
    }

    /// A script may hand a path to Python in a variable.
    void checkAssignment(const Invocation& assignment)
    {
        for (const PathUse& use : usesIn(assignment)) {
            note(use);
            if (m_pythonStrings.contains(use.name) && !m_scripts.variablesRead.contains(use.name)) {
                coverOrRefuse(use);
            }
        }
    }

    void refuseRemoval(const Invocation& invocation) const
    {
        if (const fs::path program = fs::path(invocation.words.front()).filename();
            program != "rm" && program != "mv") {
            return;
        }
        for (PathUse use : usesIn(invocation)) {
            const std::size_t pattern = use.value.find_first_of("*?");
            if (pattern != std::string::npos) {
                use.value.resize(use.value.rfind('/', pattern) + 1);
            }
            const fs::path path = use.path();
            const bool isOutput =
                m_guard.outputs.contains(nameOnNodes(path)) || isOutputFolderName(path) || isModelFile(path);
            if (isOutput && use.isKnown() && !liesIn(m_folder, path) && holdsSomething(path)) {
                refuse(fmt::format("would remove or move {} in every trial, since {} has `{}` for it. Take that out",
                                   path.string(), use.source, invocation.words.front()));
            }
        }
    }

    [[noreturn]] void refuse(const std::string& problem) const
    {
        throw ConfigError(m_config.file.string(), "command", printable(problem));
    }

    Config& m_config;
    LaunchSettings& m_launch;
    const Strategy& m_strategy;
    fs::path m_folder;
    JobScripts m_scripts;
    /// Among them are the names of the variables that the Python files read.
    std::set<std::string> m_pythonStrings;
    /// Those that have been looked through.
    std::set<fs::path> m_settingsFiles;
    FileGuard m_guard;
};

} // namespace

Config withFilesProtected(Config config, const Strategy& strategy)
{
    if (config.launch.protectsFiles && !config.trainer && !config.launch.command.empty()) {
        config.launch.guard = std::make_shared<const FileGuard>(Protector(config, strategy).protect());
    }
    return config;
}

} // namespace shardtune
