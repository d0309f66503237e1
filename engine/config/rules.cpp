#include "engine/config/rules.h"

#include "engine/config/framework/preset.h"
#include "engine/config/framework/preset_rules.h"
#include "engine/config/framework/stated_settings.h"
#include "engine/config/job_of.h"
#include "engine/config/variables.h"

#include <algorithm>

namespace shardtune {
namespace {

/// For a config that leaves some of the model's sizes to be assumed.
std::vector<SplitSize> statedSplitSizesOf(const ModelSettings& model)
{
    std::vector<SplitSize> sizes;
    const auto add = [&](SplitBy by, std::string_view key, std::optional<int> size) {
        if (size) {
            sizes.push_back({by, key, *size});
        }
    };
    add(SplitBy::Tensor, "num_attention_heads", model.attentionHeads);
    add(SplitBy::Tensor, "num_key_value_heads", model.keyValueHeads);
    if (model.experts > 1) {
        add(SplitBy::Expert, "num_experts", model.experts);
        add(SplitBy::ExpertTensor, "intermediate_size", model.intermediateSize);
    } else {
        add(SplitBy::Tensor, "intermediate_size", model.intermediateSize);
    }
    return sizes;
}

Flags precisionsLackedBy(const std::optional<Gpu>& gpu)
{
    using enum Precision;
    if (!gpu || gpu->family.empty()) {
        return 0;
    }
    // MXFP8 came with the same tensor cores as FP4.
    return (gpu->fp8Tflops ? 0 : flagsOf(Fp8Tensor, Fp8Block)) | (gpu->fp4Tflops ? 0 : flagsOf(Mxfp8, Nvfp4));
}

} // namespace

bool takesLayouts(const Config& config)
{
    return config.space.mentions(DimensionId::Layout) ||
           (config.launch.preset && passedVariables(config).contains("pipeline_layout"));
}

JobFacts factsOf(const Config& config)
{
    const ModelSettings& model = config.model;
    const StatedSettings stated = statedSettingsOf(config);
    JobFacts facts{.layers = model.layers,
                   .mtpLayers = model.mtpLayers,
                   .globalBatch = model.globalBatch,
                   .sequence = model.sequenceLength,
                   .hidden = model.hiddenSize,
                   .vocabulary = model.vocabularySize,
                   .options = config.options,
                   .etp = stated.own.etp,
                   .takesLayouts = takesLayouts(config),
                   .takesMtpApart = stated.takesMtpApart,
                   .lackedPrecisions = precisionsLackedBy(config.cluster.gpu)};
    if (const auto whole = config.trainer ? std::optional(jobOf(config, {}).model) : statedModelOf(config)) {
        facts.splitSizes = splitSizesOf(*whole);
        facts.kinds = whole->kinds;
    } else {
        facts.splitSizes = statedSplitSizesOf(model);
    }
    if (config.space.keepMpInNode) {
        facts.tpWithin = config.cluster.ranksPerDomain();
    }
    if (config.space.capPpByNodes && config.cluster.nodes > 1) {
        facts.mostStages = config.cluster.nodes + 1;
    }
    return facts;
}

std::vector<Rule> rulesOf(const Config& config)
{
    const auto& preset = config.launch.preset;
    const Flags checkers = flagsOf(Checker::Space, preset ? Checker::Preset : Checker::Paddle) |
                           (config.trainer ? flagsOf(Checker::Trainer) : 0);
    std::vector<Rule> rules =
        constraintsOf(factsOf(config), checkers, preset ? preset->constraints : std::span<const std::string>());
    if (preset) {
        std::ranges::move(presetRulesOf(config), std::back_inserter(rules));
    }
    for (const Pattern& pattern : config.space.invalid) {
        rules.push_back({"invalid_strategy:" + pattern.text(), "invalid_strategy lists " + pattern.text(),
                         loopOrder().back(), [pattern](const Strategy& s) { return pattern.matches(s); }});
    }
    return rules;
}

std::optional<Rule> firstBrokenRule(const Config& config, const Strategy& strategy)
{
    return firstBrokenRule(rulesOf(config), strategy);
}

} // namespace shardtune
