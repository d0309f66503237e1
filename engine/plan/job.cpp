#include "engine/plan/job.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/model/model_text.h"
#include "engine/plan/dimension.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace shardtune {
namespace {

/// A member of Owner that can be written and read as text.
template <typename Owner>
struct Setting {
    std::string_view name;
    std::string accepted;
    std::function<std::string(const Owner&)> write;
    /// False if the text is not accepted.
    std::function<bool(Owner&, const std::string& lowerText)> read;
};

template <typename Owner, typename Field, std::size_t Count>
Setting<Owner> choiceSetting(std::string_view name, Field Owner::* member, const EnumNames<Field, Count>& names)
{
    return {name, "one of " + join(names.names, ", "),
            [=](const Owner& owner) { return std::string(names[owner.*member]); },
            [=](Owner& owner, const std::string& text) {
                const auto* found =
                    std::ranges::find(names.names, text, [](std::string_view known) { return lowerCase(known); });
                if (found != names.names.end()) {
                    owner.*member = static_cast<Field>(found - names.names.begin());
                }
                return found != names.names.end();
            }};
}

template <typename Owner>
Setting<Owner> switchSetting(std::string_view name, bool Owner::* member)
{
    return choiceSetting(name, member, enumNames<bool>("false", "true"));
}

template <typename Owner, typename Number>
Setting<Owner> numberSetting(std::string_view name, Number Owner::* member)
{
    return {name, std::is_integral_v<Number> ? "a whole number of at least 1" : "a number above 0",
            [=](const Owner& owner) { return concat(owner.*member); },
            [=](Owner& owner, const std::string& text) {
                const double number = parseNumber(text).value_or(0);
                const bool valid =
                    number > 0 && number <= std::numeric_limits<Number>::max() && static_cast<Number>(number) == number;
                if (valid) {
                    owner.*member = static_cast<Number>(number);
                }
                return valid;
            }};
}

template <typename Owner>
Setting<Owner> shareSetting(std::string_view name, double Owner::* member)
{
    return {name, "a number from 0 to 1", [=](const Owner& owner) { return concat(owner.*member); },
            [=](Owner& owner, const std::string& text) {
                const double share = parseNumber(text).value_or(-1);
                const bool valid = share >= 0 && share <= 1;
                if (valid) {
                    owner.*member = share;
                }
                return valid;
            }};
}

const std::vector<Setting<ProgramOptions>>& optionSettings()
{
    static const std::vector settings = {
        choiceSetting("mode", &ProgramOptions::mode, kJobModeNames),
        choiceSetting("dtype", &ProgramOptions::dtype, kFloatTypeNames),
        choiceSetting("amp_level", &ProgramOptions::ampLevel, kAmpLevelNames),
        switchSetting("master_gradients", &ProgramOptions::masterGradients),
        switchSetting("quantize", &ProgramOptions::quantize),
        switchSetting("flash_attention", &ProgramOptions::flashAttention),
        switchSetting("use_sequence_parallel", &ProgramOptions::sequenceParallel),
        choiceSetting("sharding_style", &ProgramOptions::shardingStyle, kShardingStyleNames),
        choiceSetting("stage_split", &ProgramOptions::stageSplit, kStageSplitNames),
        choiceSetting("rank_order", &ProgramOptions::rankOrder, kRankOrderNames),
        choiceSetting("schedule", &ProgramOptions::schedule, kUsualScheduleNames),
        numberSetting("vocabulary_multiple", &ProgramOptions::vocabularyMultiple),
        numberSetting("bucket_mib", &ProgramOptions::bucketMib),
        switchSetting("overlap_tensor_parallel", &ProgramOptions::overlapTensorParallel),
        switchSetting("overlap_sharding", &ProgramOptions::overlapSharding),
        switchSetting("fuse_linear", &ProgramOptions::fuseLinear),
        numberSetting("clip_norm", &ProgramOptions::clipNorm),
        numberSetting("learning_rate", &ProgramOptions::learningRate),
        numberSetting("lora_rank", &ProgramOptions::loraRank),
        choiceSetting("lora_targets", &ProgramOptions::loraTargets, kLoraTargetsNames),
        choiceSetting("weight_quantization", &ProgramOptions::frozenType, kFrozenTypeNames),
        choiceSetting("optimizer", &ProgramOptions::optimizer, kOptimizerNames),
        choiceSetting("optimizer_state_dtype", &ProgramOptions::momentType, kFloatTypeNames),
        shareSetting("offload_ratio", &ProgramOptions::offloadRatio),
        shareSetting("optimizer_offload_ratio", &ProgramOptions::optimizerOffloadRatio),
        numberSetting("context_sharding_stage", &ProgramOptions::contextStage),
        numberSetting("pipeline_sharding_stage", &ProgramOptions::pipelineStage),
        switchSetting("core_attn_is_per_op", &ProgramOptions::recomputesPerOp),
        switchSetting("expandable_segments", &ProgramOptions::expandableSegments),
        choiceSetting("kernel_stack", &ProgramOptions::kernelStack, kKernelStackNames),
        choiceSetting("attention_kernel", &ProgramOptions::attentionKernel, kAttentionKernelNames),
        choiceSetting("loss_kernel", &ProgramOptions::lossKernel, kLossKernelNames),
        switchSetting("fp8_attention", &ProgramOptions::fp8Attention),
        switchSetting("moe_balanced", &ProgramOptions::balancedRouting),
        switchSetting("overlap_weight_gather", &ProgramOptions::overlapWeightGather),
    };
    return settings;
}

const std::vector<Setting<Job>>& batchSettings()
{
    static const std::vector settings = {numberSetting("global_batch_size", &Job::globalBatch)};
    return settings;
}

/// False if there is no such setting. Throws InputError with what the setting accepts.
template <typename Owner>
bool assignSetting(const std::vector<Setting<Owner>>& settings, Owner& owner, std::string_view name,
                   std::string_view text)
{
    const auto setting = std::ranges::find(settings, name, &Setting<Owner>::name);
    if (setting != settings.end() && !setting->read(owner, lowerCase(trimmed(text)))) {
        throw InputError(setting->accepted);
    }
    return setting != settings.end();
}

template <typename Owner>
void appendSettings(std::vector<std::string>& words, const std::vector<Setting<Owner>>& settings, const Owner& owner)
{
    for (const Setting<Owner>& setting : settings) {
        if (setting.write(owner) != setting.write(Owner())) {
            words.push_back(concat(setting.name, '=', setting.write(owner)));
        }
    }
}

} // namespace

Pipeline Job::pipeline() const
{
    static const ScheduleId oneForwardOneBackward = scheduleNamed("1f1b");
    static const ScheduleId interleaved = scheduleNamed("interleaved");
    static const ScheduleId gpipe = scheduleNamed("gpipe");
    ScheduleId schedule = oneForwardOneBackward;
    if (strategy.pp > 1) {
        const bool isGpipe = options.schedule == UsualSchedule::AllForwardThenBackward;
        schedule = strategy.schedule.value_or(isGpipe ? gpipe : (strategy.vpp > 1 ? interleaved : schedule));
    }
    return {schedule, strategy.pp, strategy.vpp, std::max(1, strategy.accumulationSteps(globalBatch))};
}

Strategy strategyAsRun(const Strategy& strategy, const Job& job)
{
    Strategy run = withOwnSettings(strategy, job.strategy);
    if (job.options.recomputesPerOp && run.recompute() == Recompute::CoreAttention) {
        run.useRecompute = false;
        run.recomputeModules = flagsOf(Recomputed::PerOp);
    }
    return run;
}

std::vector<std::string> programOptionNames()
{
    std::vector<std::string> names;
    for (const auto& setting : optionSettings()) {
        names.emplace_back(setting.name);
    }
    return names;
}

void setProgramOption(ProgramOptions& options, std::string_view name, std::string_view text)
{
    if (!assignSetting(optionSettings(), options, name, text)) {
        throw InputError("an option among " + join(programOptionNames(), ", "));
    }
}

std::vector<std::string> encodeJob(const Job& job)
{
    std::vector<std::string> words;
    // A benchmark of collectives has no model.
    if (job.model != Model()) {
        words.push_back("model=" + encodeModel(job.model));
    }
    appendSettings(words, batchSettings(), job);
    for (const Dimension& dimension : dimensions()) {
        if (dimension.get(job.strategy) != dimension.get(Strategy())) {
            words.push_back(concat(dimension.key, '=', valueText(dimension.valueIn(job.strategy))));
        }
    }
    appendSettings(words, optionSettings(), job.options);
    return words;
}

Job decodeJob(std::span<const std::string> words)
{
    Job job;
    for (const std::string& word : words) {
        const std::string name = word.substr(0, word.find('='));
        const std::string text = word.substr(std::min(name.size() + 1, word.size()));
        if (name == "model") {
            job.model = decodeModel(text);
            continue;
        }
        if (const Dimension* dimension = findDimension(name)) {
            dimension->set(job.strategy, dimension->get(decodeStrategy(word)));
            continue;
        }
        bool known = false;
        try {
            known = assignSetting(batchSettings(), job, name, text) ||
                    assignSetting(optionSettings(), job.options, name, text);
        } catch (const InputError& accepted) {
            throw InputError(concat(name, " is \"", text, "\"; expected ", accepted.what()));
        }
        if (!known) {
            throw InputError(concat("the built-in trainer cannot run ", name));
        }
    }
    return job;
}

} // namespace shardtune
