#include "engine/config/read_launch.h"

#include "engine/config/document.h"
#include "engine/config/field.h"
#include "engine/config/variables.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace shardtune {
namespace {

constexpr std::string_view kEntryForms =
    R"(["--flag", "prefix"], ["-o", "Section.key"], or ["file.json", "a.b.key"] with an optional prefix (also .yaml, .yml))";

std::string readWord(const Field& field)
{
    if (!field.isSet()) {
        field.expected("text");
    }
    return *field.text();
}

/// A word that may hold placeholders. Unknown ones stay as they are, which is only suspicious if one is a near miss.
std::string readTemplate(const Field& field)
{
    const std::string text = readWord(field);
    const std::vector<std::string> known = variableNames();
    for (const std::string& name : placeholdersIn(text)) {
        if (const auto nearest = nearestWord(name, known); nearest && *nearest != name) {
            field.warn(fmt::format("passes {{{}}} on as it is; did you mean {{{}}}?", name, *nearest));
        }
    }
    return text;
}

Injection readFileEdit(const Field& entry, std::size_t leastItems, std::string_view forms)
{
    const std::vector<Field> items = entry.items();
    if (items.size() < leastItems || items.size() > 3 || !formatOf(readWord(items[0])) || readWord(items[1]).empty()) {
        entry.expected(forms);
    }
    return {.form = Injection::Form::FileEdit,
            .key = entry.path(),
            .file = readWord(items[0]),
            .keyPath = readWord(items[1])};
}

bool startsWithFlag(const Field& entry)
{
    return !entry.items().empty() && readWord(entry.items().front()).starts_with('-');
}

Injection readInjection(const Field& entry)
{
    const std::vector<Field> items = entry.items();
    if (!startsWithFlag(entry)) {
        Injection edit = readFileEdit(entry, 2, kEntryForms);
        edit.variable = entry.name();
        edit.prefix = items.size() == 3 ? items[2].text() : std::nullopt;
        return edit;
    }
    const std::string flag = readWord(items[0]);
    const std::string second = items.size() > 1 ? readWord(items[1]) : "";
    if (items.size() > 2 || (flag == "-o" && second.empty())) {
        entry.expected(kEntryForms);
    }
    return {.key = entry.path(), .variable = entry.name(), .words = {flag, flag == "-o" ? second + '=' : second}};
}

Injection readConstant(const Field& entry)
{
    if (!startsWithFlag(entry)) {
        Injection edit = readFileEdit(
            entry, 3, R"(a list of arguments that starts with a flag, or ["file.json", "a.b.key", value])");
        edit.constant = compactJson(entry.items()[2].json());
        return edit;
    }
    Injection arguments{.key = entry.path()};
    for (const Field& item : entry.items()) {
        arguments.words.push_back(readWord(item));
    }
    return arguments;
}

std::vector<Injection> readInjections(const Field& runCommand)
{
    std::vector<std::string> known = variableNames();
    std::vector<Injection> injections;
    for (const std::string& name : known) {
        if (runCommand[name].isSet()) {
            injections.push_back(readInjection(runCommand[name]));
        }
    }
    for (const Field& entry : runCommand["search_stage"].members()) {
        injections.push_back(readConstant(entry));
    }
    // Only checked here: the full training is a run of its own, which reads these as its search_stage.
    for (const Field& entry : runCommand["run_best_stage"].members()) {
        readConstant(entry);
    }
    // Every trial keeps its copies, so generate_launch_cfg asks for nothing more.
    known.insert(known.end(), {"search_stage", "run_best_stage", "generate_launch_cfg"});
    runCommand.warnOfKeysOtherThan(known);
    return injections;
}

} // namespace

LaunchSettings readLaunchSettings(const Field& root)
{
    LaunchSettings launch;

    const Field launcher = root["launcher"];
    const Field launcherName = launcher.json().is_string() ? launcher : launcher["name"];
    launch.launcher = launcherName.choice(kLauncherNames).value_or(launch.launcher);
    if (launcher.json().is_object()) {
        launcher.warnOfKeysOtherThan({"name"});
    }

    const Field command = root["command"];
    if (command.isSet() && !command.json().is_array()) {
        command.expected(R"(a list of words, such as ["python3", "train.py"], since no shell is involved)");
    }
    for (const Field& word : command.items()) {
        launch.command.push_back(readTemplate(word));
    }

    for (const Field& variable : root["env"].members()) {
        if (variable.name().empty() || contains(variable.name(), "=")) {
            variable.fail("is not a name for an environment variable");
        }
        launch.environment[variable.name()] = readTemplate(variable);
    }
    launch.injections = readInjections(root["run_cmd"]);
    launch.runsBest = root["run_best"].boolean().value_or(false);
    launch.bestFolder = root["best_cfg_dir"].text().value_or("");
    return launch;
}

} // namespace shardtune
