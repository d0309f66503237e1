#include "engine/trial/preset_settings.h"

#include "engine/config/diagnostics.h"
#include "engine/config/document.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

class StepRunner {
public:
    StepRunner(const FrameworkPreset& preset, const Scope& scope, const Variables& given, std::string original)
        : m_preset(preset),
          m_scope(scope),
          m_variables(variablesOf(scope.config, scope.strategy, scope.place)),
          m_original(std::move(original))
    {
        for (const auto& [name, formula] : preset.variables) {
            m_variables.emplace_back(name, formula.valueIn(scope));
        }
        m_variables.insert(m_variables.end(), given.begin(), given.end());
    }

    void run(const PresetStep& step)
    {
        std::ranges::copy(step.removed, std::back_inserter(m_settings.replaced));
        for (const FlagUse& flag : step.flags) {
            m_settings.replaced.push_back(flag);
            m_settings.arguments.push_back(expanded(flag.name));
            for (const std::string& value : flag.values) {
                m_settings.arguments.push_back(expanded(value));
            }
        }
        for (const auto& [name, value] : step.environment) {
            m_settings.environment[name] = expanded(value);
        }
        for (const auto& [name, folder] : step.pathPrefixes) {
            m_settings.pathPrefixes[name] = expanded(folder);
        }
        if (!step.keys.empty() || !step.text.empty()) {
            m_settings.fileContent = withKeys(m_settings.fileContent.value_or(m_original), step) + expanded(step.text);
        }
    }

    const PresetSettings& settings() const { return m_settings; }

private:
    std::string expanded(const std::string& text) const
    {
        for (const std::string& name : placeholdersIn(text)) {
            if (!isKnown(*findVariable(m_variables, name))) {
                failFor(name);
            }
        }
        return expandPlaceholders(text, m_variables);
    }

    [[noreturn]] void failFor(std::string name) const
    {
        const std::string file = m_scope.config.file.string();
        const auto argument = std::ranges::find(m_preset.arguments, name, &CapturedArgument::variable);
        if (argument != m_preset.arguments.end()) {
            throw ConfigError(file, "command",
                              fmt::format("has no {}, which the {} preset needs", argument->flag, m_preset.label));
        }
        if (const Formula* derived = findFormula(m_preset.variables, name)) {
            const auto lacking = std::ranges::find_if(
                derived->reads, [&](const std::string& read) { return !isKnown(*findVariable(m_variables, read)); });
            name = lacking != derived->reads.end() ? *lacking : name;
        }
        throw ConfigError(file, findDimension(name) != nullptr ? name : "model_cfg." + name,
                          fmt::format("is missing, and the {} preset needs it", m_preset.label));
    }

    /// A lone placeholder keeps its variable's type.
    Json filledIn(const Json& value) const
    {
        if (!value.is_string()) {
            return value;
        }
        const std::string text = expanded(value.get<std::string>());
        const std::vector<std::string> names = placeholdersIn(value.get<std::string>());
        return names.size() == 1 && value == concat('{', names.front(), '}')
                   ? toJson(*findVariable(m_variables, names.front()))
                   : Json(text);
    }

    std::string withKeys(const std::string& content, const PresetStep& step) const
    {
        if (step.keys.empty()) {
            return content;
        }
        Json document = content.empty() ? Json::object() : parseDocument(content, m_preset.fileName);
        for (const auto& [path, text] : step.keys) {
            if (const Json value = filledIn(Json::parse(text)); value.is_null()) {
                removeValue(document, path);
            } else {
                setValue(document, path, value);
            }
        }
        return documentText(document, m_preset.fileName);
    }

    const FrameworkPreset& m_preset;
    const Scope& m_scope;
    Variables m_variables;
    std::string m_original;
    PresetSettings m_settings;
};

} // namespace

PresetSettings applySteps(const FrameworkPreset& preset, std::span<const PresetStep> steps, const Scope& scope,
                          const Variables& given, const std::string& original)
{
    StepRunner runner(preset, scope, given, original);
    for (const PresetStep& step : steps) {
        if (step.when.isTrueIn(scope)) {
            runner.run(step);
        }
    }
    return runner.settings();
}

} // namespace shardtune
