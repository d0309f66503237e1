#include "engine/tuner/preset_starter.h"

#include "engine/base/text.h"
#include "engine/config/framework/captured_arguments.h"
#include "engine/config/framework/model_variables.h"
#include "engine/config/framework/read_preset.h"
#include "engine/config/framework/stated_settings.h"
#include "engine/config/job_of.h"
#include "engine/config/variables.h"
#include "engine/launch/preset_settings.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace shardtune {
namespace {

/// The layer's mixer and FFN as `layer_symbols` spells them. Nothing if it has no symbol for one.
std::optional<std::string> symbolsOf(const Layer& layer, const Field& symbols)
{
    std::string text;
    for (const std::string_view kind : {kindNameOf(layer.mixer), kindNameOf(layer.ffn)}) {
        if (kind != NoModule::kName && !symbols[kind].isSet()) {
            return std::nullopt;
        }
        text += symbols[kind].text().value_or("");
    }
    return text;
}

/// Unknown unless each layer has just one symbol.
Value layerPatternOf(const Model& model, const Field& symbols)
{
    std::string pattern;
    for (int index = 0; index < model.layers(); ++index) {
        const auto symbol = symbolsOf(model.layer(index), symbols);
        if (!symbol || symbol->size() != 1) {
            return {};
        }
        pattern += *symbol;
    }
    return pattern;
}

/// The config's preset, with the starter's variables added and the starter's rules and settings in place of its own.
FrameworkPreset presetOfStarter(const Field& starter, const Config& config)
{
    FrameworkPreset preset = *config.launch.preset;
    const auto model = statedModelOf(config);
    const Field symbols = starter["layer_symbols"];
    preset.variables.emplace_back("layer_pattern", constantFormula(model ? layerPatternOf(*model, symbols) : Value()));
    preset.variables.emplace_back(
        "mtp_pattern", constantFormula(model ? valueOf(symbolsOf(model->kinds.at(model->mtpKind), symbols)) : Value()));
    readPresetVariables(preset, starter["variables"], builtInVariables());
    const NamedFormulas names = namesOf(preset, builtInVariables());
    preset.rules = readPresetRules(starter["rules"], names);
    preset.steps = readPresetSteps(starter["settings"], names);
    return preset;
}

/// A range's bound may be a placeholder, such as "{most_cp}".
Json withBoundsFilledIn(const Field& range, const NamedFormulas& names, const Scope& scope)
{
    Json filled = range.json();
    for (const char* key : {"min", "max"}) {
        if (const std::string text = filled.contains(key) ? scalarText(filled[key]) : "";
            text.starts_with('{') && text.ends_with('}')) {
            const Formula* formula = findFormula(names, text.substr(1, text.size() - 2));
            if (formula == nullptr) {
                range[key].fail(fmt::format("uses {}, which is no variable", text));
            }
            filled[key] = toJson(formula->valueIn(scope));
        }
    }
    return filled;
}

/// Adds the job's present choice to each list of values, so that its present strategy is among those that are tried.
void addOwnChoices(Json& space, const Config& config)
{
    for (const auto& [id, code] : statedSettingsOf(config).codes) {
        const Dimension& dimension = dimensionOf(id);
        const auto listed = space.find(dimension.key);
        const auto isOwn = [&, own = code](const Json& each) { return dimension.codeOf(scalarText(each)) == own; };
        if (listed != space.end() && listed->is_array() && std::ranges::none_of(*listed, isOwn)) {
            listed->push_back(toJson(dimension.valueOf(code)));
        }
    }
}

void requireTheSameModel(const Field& starter, const FrameworkPreset& preset, const Scope& scope)
{
    std::vector<std::string> reasons;
    std::set<std::string> written = variablesUsedBy(preset);
    for (const Field& variable : starter["needs_no_setting"].items()) {
        written.insert(variable.text().value_or(""));
    }
    for (const PresetRule& rule : preset.rules) {
        written.insert(rule.needs.reads.begin(), rule.needs.reads.end());
        if (rule.needs.isFalseIn(scope)) {
            reasons.push_back(concat(preset.label, ' ', rule.reason));
        }
    }
    if (starter["writes_model"].boolean().value_or(false)) {
        const auto model = statedModelOf(scope.config);
        if (const auto parts = model ? partsLeftOut(*model, written) : assumedShapeOf(scope.config); !parts.empty()) {
            reasons.push_back(model
                                  ? fmt::format("the {} preset has no setting for {}", preset.label, join(parts, ", "))
                                  : "it would have to assume " + join(parts, ", "));
        }
    }
    if (!reasons.empty()) {
        throw InputError(fmt::format("no command can be written that trains exactly this model: {}. Give your own "
                                     "training command",
                                     join(reasons, "; ")));
    }
}

} // namespace

Json starterSpaceOf(const Field& starter, const Config& config)
{
    const NamedFormulas names = namesOf(presetOfStarter(starter, config), builtInVariables());
    const Strategy anyStrategy;
    const TrialPlace anyPlace;
    const Variables model = modelValuesOf(config);
    const Scope scope{config, anyStrategy, anyPlace, nullptr, &model};
    Json keys = Json::object();
    const auto add = [&](const Field& space) {
        for (const Field& dimension : space.members()) {
            keys[dimension.name()] = withBoundsFilledIn(dimension, names, scope);
        }
    };
    add(starter["space"]);
    if (config.model.experts > 1 && passedVariables(config).contains("ep_degree")) {
        keys["ep_degree"] = "auto";
    }
    for (const Field& variant : starter["variants"].items()) {
        if (readFormula(variant["when"], names).isTrueIn(scope)) {
            add(variant["space"]);
        }
    }
    addOwnChoices(keys, config);
    return keys;
}

std::vector<std::string> starterCommandOf(const Field& starter, const Config& config)
{
    const FrameworkPreset preset = presetOfStarter(starter, config);
    const Strategy anyStrategy;
    const TrialPlace anyPlace;
    const Variables arguments = capturedArguments(config, {});
    const Variables model = modelValuesOf(config);
    const Scope scope{config, anyStrategy, anyPlace, &arguments, &model};
    requireTheSameModel(starter, preset, scope);

    std::vector<std::string> words;
    for (const Field& word : starter["command"].items()) {
        words.push_back(word.text().value_or(""));
    }
    const PresetSettings settings = applySteps(preset, preset.steps, scope, arguments, "");
    words.insert(words.end(), settings.arguments.begin(), settings.arguments.end());
    return words;
}

} // namespace shardtune
