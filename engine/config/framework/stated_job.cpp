#include "engine/config/framework/stated_job.h"

#include "engine/config/diagnostics.h"
#include "engine/config/framework/captured_arguments.h"
#include "engine/config/variables.h"
#include "engine/core/text.h"

#include <fmt/format.h>

#include <limits>

namespace shardtune {
namespace {

std::string sourcesOf(const Formula& formula, const Scope& scope)
{
    std::vector<std::string> sources;
    for (const CapturedArgument& argument : scope.config.launch.preset->arguments) {
        const Value& value = *findVariable(*scope.arguments, argument.variable);
        if (formula.reads.contains(argument.variable) && isKnown(value)) {
            sources.push_back(concat(argument.label(), ' ', valueText(value)));
        }
    }
    return join(sources, ", ") +
           (formula.reads.contains("num_gpus") ? " on " + counted(scope.config.cluster.gpus(), "GPU") : "");
}

/// A placeholder, or torchtitan's -1, is no count.
std::optional<StatedCount> statedCount(const char* variable, const Scope& scope)
{
    const Formula* formula = findFormula(scope.config.launch.preset->variables, variable);
    const auto count = formula != nullptr ? parseInteger(valueText(formula->valueIn(scope))) : std::nullopt;
    if (!count || *count < 1) {
        return std::nullopt;
    }
    const std::string source = sourcesOf(*formula, scope);
    if (*count > std::numeric_limits<int>::max()) {
        throw ConfigError(scope.config.file.string(), "command", fmt::format("has {}, which is too large", source));
    }
    return StatedCount{static_cast<int>(*count), source};
}

} // namespace

StatedJob statedJobOf(const Config& config)
{
    if (!config.launch.preset) {
        return {};
    }
    const Variables arguments = capturedArguments(config, config.launch.command);
    const Strategy anyStrategy;
    const TrialPlace anyPlace;
    const Scope scope{config, anyStrategy, anyPlace, &arguments};
    StatedJob job{.globalBatch = statedCount("stated_global_batch", scope),
                  .sequenceLength = statedCount("stated_seq_length", scope)};
    if (!job.globalBatch) {
        job.globalBatch = statedCount("derived_global_batch", scope);
        job.batchDependsOnCluster = true;
    }
    if (const auto batch = statedCount("default_global_batch", scope)) {
        job.defaultGlobalBatch = batch->value;
    }
    const Formula* dataType = findFormula(config.launch.preset->variables, "stated_dtype");
    if (const Value value = dataType != nullptr ? dataType->valueIn(scope) : Value(); isKnown(value)) {
        job.dataType = valueText(value);
    }
    return job;
}

std::optional<std::string> batchConflictOf(const Config& config)
{
    const auto stated = config.search.resizesTrials() ? std::nullopt : statedJobOf(config).globalBatch;
    if (!stated || stated->value == config.model.globalBatch) {
        return std::nullopt;
    }
    return fmt::format("model_cfg.global_batch_size is {}, but the command trains with a batch of {} ({})",
                       config.model.globalBatch, stated->value, stated->source);
}

} // namespace shardtune
