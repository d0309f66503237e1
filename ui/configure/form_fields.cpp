#include "ui/configure/form_fields.h"

#include "engine/config/config.h"
#include "engine/config/framework/preset_files.h"
#include "engine/config/gpu_presets.h"
#include "ui/common/qt_text.h"

namespace shardtune::ui {
namespace {

template <typename Names>
QStringList choicesOf(const Names& names)
{
    QStringList choices;
    for (const auto& name : names) {
        choices.append(qt(name));
    }
    return choices;
}

FormSection spaceSection()
{
    FormSection section{"Space", "auto, a list such as 1, 2, 4, or a range such as 2-8"};
    for (const Dimension& dimension : dimensions()) {
        const QString fallback = qt(valueText(dimension.valueIn(Strategy()), "not searched"));
        section.fields.push_back({std::string(dimension.key), qt(dimension.label), fallback, FieldSyntax::Range});
    }
    section.fields.push_back({"invalid_strategy", "Leave out", "e.g. mp8", FieldSyntax::List});
    section.fields.push_back({"refined_recompute", "Refined recompute", "e.g. flash_attn", FieldSyntax::List});
    return section;
}

} // namespace

std::vector<FormSection> formSections()
{
    using enum FieldSyntax;
    const QStringList onOff = {"on", "off"};
    return {
        {"Cluster",
         "",
         {
             {"nodes", "Nodes", "1"},
             {"gpus_per_node", "GPUs per node", "detect"},
             {"gpu.preset", "GPU", "detect", Text, choicesOf(gpuPresets().names()), true},
             {"gpu.memory_gib", "Memory, GiB", "the GPU's"},
             {"inter_node_gbit_s", "Network, Gbit/s", "the usual"},
             {"framework.preset", "Framework", "generic", Text, choicesOf(frameworkNames()), true},
         }},
        {"Model",
         "",
         {
             {"model_cfg.preset", "Preset", "none", Text, choicesOf(modelPresets().names()), true},
             {"model_cfg.huggingface_config",
              "Hugging Face file",
              "a config.json, in place of a preset",
              Text,
              {},
              true},
             {"model_cfg.num_layers", "Layers", "required"},
             {"model_cfg.global_batch_size", "Global batch", "auto: the largest that runs"},
             {"model_cfg.hidden_size", "Hidden size", "not given"},
             {"model_cfg.num_attention_heads", "Attention heads", "not given"},
             {"model_cfg.vocab_size", "Vocabulary", "not given"},
             {"model_cfg.seq_length", "Sequence length", "not given"},
             {"model_cfg.dtype", "Type", "assumed", Text, {"bf16", "fp16", "fp32", "fp8"}},
             {"model_cfg.flash_attention", "Flash attention", "assumed", Scalar, onOff},
         }},
        spaceSection(),
        {"Search",
         "",
         {
             {"search_algo.name", "Algorithm", "grid", Text, choicesOf(kAlgorithmNames.names)},
             {"configs_csv", "Listed in", "a CSV, for customize", Text},
             {"search_algo.estimated_num_gpus", "GPUs to predict", "for dp_estimation"},
             {"schedule_mode", "Order", "memory", Text, choicesOf(kScheduleModeNames.names)},
             {"schedule_prior", "Try first", "e.g. mp4", List},
             {"need_baseline", "Baseline first", "off", Scalar, onOff},
             {"enable_mp_prune", "mp within a node", "on in a grid", Scalar, onOff},
             {"enable_pp_prune", "Cap pp by nodes", "on in a grid", Scalar, onOff},
             {"task_limit", "Most trials", QString::number(SearchSettings().taskLimit)},
             {"max_search_time", "Search limit, s", "none"},
             {"max_gpu_hours", "Most GPU-hours", "none"},
             {"buffer", "Headroom, MiB", "none"},
             {"max_mem_usage", "Memory limit", "the GPU's, or 40 GiB"},
             {"max_time_per_task", "Trial limit, s", QString::number(TrialLimits().seconds)},
             {"stall_timeout", "Stalled after, s", QString::number(TrialLimits().stallSeconds)},
         }},
        {"Launch",
         "a command or the built-in trainer; run_cmd and env are under JSON",
         {
             {"command", "Command", "python3 train.py --tp {mp_degree}", Command, {}, true},
             {"builtin_trainer.steps", "Built-in steps", "not used"},
             {"builtin_trainer.dtype", "Built-in type", "fp32", Text, choicesOf(kFloatTypeNames.names)},
             {"name", "Run name", "the file's", Text},
             {"run_best", "Then train in full", "off", Scalar, onOff},
             {"launcher.name", "Launcher", "local", Text, choicesOf(kLauncherNames.names)},
             {"launcher.trials_at_once", "Trials at once", "what fits"},
             {"launcher.hosts", "ssh hosts", "node1, node2", List, {}, true},
             {"launcher.partition", "Slurm partition", "the default", Text},
             {"launcher.account", "Slurm account", "the default", Text},
             {"metric_cfg.name", "Metric in the log", "required with a command", Text, {}, true},
             {"metric_cfg.unit", "Unit", "by name", Text, choicesOf(kMetricUnitNames.names)},
             {"metric_cfg.OptimizationDirection", "Direction", "by unit", Text, {"Maximize", "Minimize"}},
         }},
    };
}

} // namespace shardtune::ui
