#include "engine/config/variables.h"

#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {
namespace {

struct Placeholder {
    std::size_t start;
    std::size_t length;
    std::string_view name;
    bool escaped;
};

std::vector<Placeholder> scanPlaceholders(std::string_view text)
{
    std::vector<Placeholder> found;
    for (auto open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
        std::size_t close = open + 1;
        while (close < text.size() && isWordCharacter(text[close])) {
            ++close;
        }
        const char before = open > 0 ? text[open - 1] : ' ';
        if (close == open + 1 || !text.substr(close).starts_with('}') || before == '$') {
            continue;
        }
        const bool escaped = before == '{' && text.substr(close).starts_with("}}");
        const std::size_t extra = escaped ? 1 : 0;
        found.push_back({open - extra, close - open + 1 + 2 * extra, text.substr(open + 1, close - open - 1), escaped});
    }
    return found;
}

} // namespace

Variables variablesOf(const Config& config, const Strategy& strategy, const TrialPlace& place)
{
    Variables variables;
    for (const Dimension& dimension : dimensions()) {
        if (dimension.id != DimensionId::SequenceParallel) {
            variables.emplace_back(dimension.key, dimension.valueIn(strategy));
        }
    }
    // Paddle passes the micro batch before the sharding settings, unlike the order of its columns.
    const auto position = [&](DimensionId id) { return variables.begin() + static_cast<int>(id); };
    std::rotate(position(DimensionId::Sharding), position(DimensionId::MicroBatch),
                position(DimensionId::MicroBatch) + 1);

    const ModelSettings& model = config.model;
    const std::filesystem::path configFolder =
        config.file.empty() ? "." : std::filesystem::absolute(config.file).lexically_normal().parent_path();
    const Variables derived = {
        {"local_batch_size", strategy.localBatch(model.globalBatch)},
        {"gradient_accumulation_steps", strategy.accumulationSteps(model.globalBatch)},
        {"global_batch_size", model.globalBatch},
        // As a number, and on unless it is searched, as Paddle passes it.
        {"sequence_parallel", strategy.mp > 1 && strategy.sequenceParallel.value_or(true) ? 1 : 0},
        {"num_layers", model.layers},
        {"hidden_size", valueOf(model.hiddenSize)},
        {"num_attention_heads", valueOf(model.attentionHeads)},
        {"vocab_size", valueOf(model.vocabularySize)},
        {"seq_length", valueOf(model.sequenceLength)},
        {"intermediate_size", valueOf(model.intermediateSize)},
        {"num_key_value_heads", valueOf(model.keyValueHeads)},
        {"nodes", config.cluster.nodes},
        {"gpus_per_node", config.cluster.gpusPerNode},
        {"num_gpus", config.cluster.gpus()},
        {"master_addr", place.masterAddress},
        {"master_port", place.masterPort},
        {"trial_dir", place.folder.string()},
        {"config_dir", configFolder.string()},
    };
    variables.insert(variables.end(), derived.begin(), derived.end());
    return variables;
}

std::vector<std::string> variableNames()
{
    std::vector<std::string> names;
    for (const auto& variable : variablesOf({}, {}, {})) {
        names.push_back(variable.first);
    }
    return names;
}

const Value* findVariable(const Variables& variables, std::string_view name)
{
    const auto found = std::ranges::find(variables, name, &Variables::value_type::first);
    return found == variables.end() ? nullptr : &found->second;
}

std::vector<std::string> placeholdersIn(std::string_view text)
{
    std::vector<std::string> names;
    for (const Placeholder& placeholder : scanPlaceholders(text)) {
        if (!placeholder.escaped) {
            names.emplace_back(placeholder.name);
        }
    }
    return names;
}

std::string expandPlaceholders(std::string_view text, const Variables& variables)
{
    std::string expanded;
    std::size_t copied = 0;
    for (const Placeholder& placeholder : scanPlaceholders(text)) {
        const Value* value = findVariable(variables, placeholder.name);
        if (value == nullptr) {
            continue;
        }
        expanded += text.substr(copied, placeholder.start - copied);
        expanded += placeholder.escaped ? concat('{', placeholder.name, '}') : valueText(*value, "None");
        copied = placeholder.start + placeholder.length;
    }
    return concat(expanded, text.substr(copied));
}

} // namespace shardtune
