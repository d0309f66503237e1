#include "engine/config/framework/model_variables.h"

#include "engine/base/text.h"
#include "engine/config/job_of.h"

#include <algorithm>
#include <map>

namespace shardtune {
namespace {

/// A kind of mixer or FFN, or a key of one or of the whole model.
struct ModelPart {
    bool isKind = false;
    /// The values that it has in the layers to which it applies. A kind has 1.
    std::set<int> values;
    /// Its value by the index of each of the model's kinds of layer in which it is not 0.
    std::map<int, int> ofKinds;

    int value() const { return values.empty() ? 0 : *values.rbegin(); }
    std::string variable(std::string_view name) const { return concat(isKind ? "model_has_" : "model_", name); }
};

using ModelParts = std::map<std::string_view, ModelPart>;

void declareParts(ModelParts& parts, const auto& anyModule)
{
    for (const auto& module : allKindsOf(anyModule)) {
        parts[kindNameOf(module)].isKind = true;
        visitFields(module, [&](std::string_view key, int /*value*/, SplitBy /*by*/) { parts.try_emplace(key); });
    }
}

/// Has every part that any model can have.
ModelParts partsOf(const Model& model)
{
    ModelParts parts;
    declareParts(parts, Mixer());
    declareParts(parts, Ffn());
    const Layer anyLayer;
    Layer::fields(anyLayer, [&](std::string_view key, int /*value*/, SplitBy /*by*/) { parts.try_emplace(key); });
    Model::fields(model, [&](std::string_view key, int value, SplitBy /*by*/) { parts[key].values.insert(value); });
    for (int index = 0; index < std::ssize(model.kinds); ++index) {
        const auto note = [&](std::string_view name, int value, SplitBy /*by*/ = {}) {
            parts[name].values.insert(value);
            if (value != 0) {
                parts[name].ofKinds[index] = value;
            }
        };
        const Layer& kind = model.kinds[index];
        note(kindNameOf(kind.mixer), 1);
        note(kindNameOf(kind.ffn), 1);
        Layer::fields(kind, note);
    }
    return parts;
}

/// A value and how many times it comes in a row.
using RunOfValue = std::pair<int, int>;

void appendToRuns(std::vector<RunOfValue>& runs, int value, int count)
{
    if (!runs.empty() && runs.back().first == value) {
        runs.back().second += count;
    } else {
        runs.emplace_back(value, count);
    }
}

std::vector<RunOfValue> runsOfKinds(const Model& model)
{
    std::vector<RunOfValue> runs;
    for (const int kind : model.order) {
        appendToRuns(runs, kind, 1);
    }
    return runs;
}

/// The part's value in each layer, such as "[0]*3+[4]". With `asSwitch`, any value but 0 is 1.
std::string pythonListOf(std::span<const RunOfValue> kinds, const ModelPart& part, bool asSwitch)
{
    std::vector<RunOfValue> runs;
    for (const auto& [kind, count] : kinds) {
        const auto found = part.ofKinds.find(kind);
        appendToRuns(runs, found == part.ofKinds.end() ? 0 : (asSwitch ? 1 : found->second), count);
    }
    std::vector<std::string> terms;
    terms.reserve(runs.size());
    for (const auto& [value, count] : runs) {
        terms.push_back(concat('[', value, ']', count > 1 ? concat('*', count) : ""));
    }
    return join(terms, "+");
}

std::string layerListVariable(std::string_view name)
{
    return concat("model_layers_with_", name);
}

std::string valueListVariable(std::string_view name)
{
    return concat("model_values_of_", name);
}

/// The distinct rates of the compressed attention with or without an indexer, such as "[0][128]".
std::string compressRatesOf(const Model& model, bool withIndexer)
{
    std::set<std::string> rates;
    for (const Layer& kind : model.kinds) {
        const auto* attention = std::get_if<CompressedAttention>(&kind.mixer);
        if (attention != nullptr && (attention->indexer.topK > 0) == withIndexer) {
            rates.insert(concat('[', attention->rate, ']'));
        }
    }
    return join(rates, "");
}

Variables variablesOfModel(const Model& model)
{
    const std::vector<RunOfValue> stack = runsOfKinds(model);
    std::vector<RunOfValue> withMtp = stack;
    withMtp.insert(withMtp.end(), model.mtpLayers > 0 ? 1 : 0, {model.mtpKind, model.mtpLayers});
    Variables variables;
    for (const auto& [name, part] : partsOf(model)) {
        variables.emplace_back(part.variable(name), part.value());
        variables.emplace_back(layerListVariable(name), pythonListOf(stack, part, true));
        variables.emplace_back(valueListVariable(name), pythonListOf(withMtp, part, false));
    }
    variables.emplace_back("model_mtp_is_like_last_layer", model.mtpLayers == 0 || model.mtpKind == model.order.back());
    variables.emplace_back("model_rates_with_indexer", compressRatesOf(model, true));
    variables.emplace_back("model_rates_without_indexer", compressRatesOf(model, false));
    return variables;
}

} // namespace

const NamedFormulas& modelVariables()
{
    static const NamedFormulas formulas = [] {
        NamedFormulas all;
        for (const auto& variable : variablesOfModel({})) {
            const auto valueIn = [index = all.size()](const Scope& scope) {
                return scope.model != nullptr ? scope.model->at(index).second
                                              : modelValuesOf(scope.config).at(index).second;
            };
            all.emplace_back(variable.first, Formula{valueIn, {variable.first}});
        }
        return all;
    }();
    return formulas;
}

Variables modelValuesOf(const Config& config)
{
    if (const auto model = statedModelOf(config)) {
        return variablesOfModel(*model);
    }
    Variables unknown;
    for (const auto& variable : modelVariables()) {
        unknown.emplace_back(variable.first, Value());
    }
    return unknown;
}

std::vector<std::string> partsLeftOut(const Model& model, const std::set<std::string>& variables)
{
    std::vector<std::string> leftOut(model.vision ? 1 : 0, "a vision tower");
    for (const auto& [name, part] : partsOf(model)) {
        // A list of layers can tell where a key is 0, but not two other values apart.
        const bool hasList = part.values.contains(0) && variables.contains(layerListVariable(name));
        if (part.value() != 0 && !variables.contains(part.variable(name))) {
            leftOut.push_back(name == NoModule::kName ? "layers without a mixer or an FFN"
                                                      : concat(name, part.isKind ? " layers" : ""));
        } else if (part.values.size() > (hasList ? 2U : 1U) && !variables.contains(valueListVariable(name))) {
            leftOut.push_back(concat("layers that differ in ", name));
        }
    }
    return leftOut;
}

} // namespace shardtune
