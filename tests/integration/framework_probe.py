"""Hands commands to a framework's own argument and config validation, and prints what it made of each.

Usage: framework_probe.py megatron|torchtitan|torchtitan-flags CASES.json RESULTS.json

A case has `arguments` (without the program) and `environment`. A result is either `error`, or the strategy that the
framework would run, in shardtune's names, and where it would write. `techniques` has the further dimensions.
"""

import argparse
import functools
import importlib
import json
import os
import sys
from unittest.mock import patch


def megatron_techniques(args, config, chunks):
    recipes = {"blockwise": "fp8-block", "mxfp8": "mxfp8"}
    offloaded = {"activations": config.fine_grained_activation_offloading, "optimizer": args.optimizer_cpu_offload}
    is_flex = config.moe_token_dispatcher_type == "flex"
    return {
        "etp_degree": config.expert_tensor_parallel_size,
        "pipeline_layout": chunks,
        "mtp_standalone": config.mtp_standalone,
        "pipeline_schedule": "interleaved" if config.virtual_pipeline_model_parallel_size else "1f1b",
        "recompute_modules": sorted(config.recompute_modules) if config.recompute_granularity == "selective" else [],
        "recompute_layers": config.recompute_num_layers if config.recompute_method == "block" else None,
        "offload": "+".join(name for name, is_on in offloaded.items() if is_on) or "none",
        "precision": "nvfp4" if config.fp4 else recipes.get(config.fp8_recipe, "fp8-tensor") if config.fp8 else "bf16",
        "tp_overlap": config.tp_comm_overlap,
        "ep_overlap": config.overlap_moe_expert_parallel_comm,
        "moe_dispatcher": config.moe_flex_dispatcher_backend if is_flex else config.moe_token_dispatcher_type,
        "cuda_graphs": {"none": "none", "full_iteration": "full"}.get(config.cuda_graph_impl, "partial"),
    }


@functools.cache
def megatron_parser():
    """Megatron reads its own source to build this, which takes far longer than to check a command."""
    from megatron.training.arguments import add_megatron_arguments

    return add_megatron_arguments(argparse.ArgumentParser(allow_abbrev=False))


def megatron(arguments):
    import torch
    from megatron.core.transformer import transformer_config
    from megatron.core.transformer.enums import LayerType
    from megatron.core.transformer.transformer_block import get_num_layers_to_build
    from megatron.training import arguments as options
    from megatron.training.argument_utils import core_transformer_config_from_args

    parser = megatron_parser()
    generation = int(os.environ["GPU_GENERATION"])
    # Its checks ask only for the GPU's generation and for the version of Transformer Engine, which needs a GPU.
    with (
        patch.object(sys, "argv", ["pretrain_gpt.py", *arguments]),
        patch.object(options, "add_megatron_arguments", lambda _: parser),
        patch.object(options, "get_device_arch_version", lambda: generation),
        patch.object(torch.cuda, "get_device_capability", lambda *_: (generation, 0)),
        patch.object(options, "is_te_min_version", lambda *_, **__: True),
        patch.object(transformer_config, "is_te_min_version", lambda *_, **__: True),
    ):
        args = options.validate_args(options.parse_args())
        config = core_transformer_config_from_args(args)
    # It checks the split of the layers only as it builds them.
    rounds = config.virtual_pipeline_model_parallel_size
    if args.hybrid_layer_pattern:
        chunks = [len(chunk) for chunk in args.hybrid_layer_pattern.split("/")[0].split("|")]
    elif layout := config.pipeline_model_parallel_layout:
        chunks = [stage[nth].count(LayerType.decoder) for nth in range(rounds or 1) for stage in layout.layout]
    else:
        chunks = [
            get_num_layers_to_build(config, vp_stage=nth if rounds else None, pp_rank=stage)
            for nth in range(rounds or 1)
            for stage in range(config.pipeline_model_parallel_size)
        ]
    shards = args.data_parallel_size * config.context_parallel_size // args.num_distributed_optimizer_instances
    fsdp_stages = {"optim_grads": 2, "optim_grads_params": 3}
    stage = fsdp_stages[args.data_parallel_sharding_strategy] if args.use_megatron_fsdp else 1
    return {
        "mp": config.tensor_model_parallel_size,
        "pp": config.pipeline_model_parallel_size,
        "vpp": config.virtual_pipeline_model_parallel_size or 1,
        "cp": config.context_parallel_size,
        "ep": config.expert_model_parallel_size,
        "data_ranks": args.data_parallel_size,
        "stage": stage if args.use_distributed_optimizer and shards > 1 else 0,
        "micro_batch": args.micro_batch_size,
        "global_batch": args.global_batch_size,
        "recompute": {None: "none", "full": "full", "selective": "core_attn"}[config.recompute_granularity],
        "outputs": [args.save, args.load, args.tensorboard_dir],
        "techniques": megatron_techniques(args, config, chunks),
    }


def titan_layout(parallelism, layers):
    shards = parallelism.data_parallel_shard_degree * parallelism.context_parallel_degree
    stages = parallelism.pipeline_parallel_degree
    if chunks := getattr(parallelism, "pipeline_parallel_module_fqns_per_model_part", None):
        stages = len(chunks)
    if per_stage := parallelism.pipeline_parallel_layers_per_stage:
        stages = -(-(layers + 2) // per_stage)
    return {
        "mp": parallelism.tensor_parallel_degree,
        "pp": parallelism.pipeline_parallel_degree,
        "vpp": stages / parallelism.pipeline_parallel_degree,
        "cp": parallelism.context_parallel_degree,
        "ep": parallelism.expert_parallel_degree,
        "data_ranks": parallelism.data_parallel_replicate_degree * parallelism.data_parallel_shard_degree,
        "stage": {"never": 2, "always": 3}[parallelism.fsdp_reshard_after_forward] if shards > 1 else 0,
    }


def titan_techniques(config, overlaps_tp):
    schedules = {"Interleaved1F1B": "interleaved", "LoopedBFS": "gpipe", "InterleavedZeroBubble": "zb1p"}
    schedule = config.parallelism.pipeline_parallel_schedule
    return {
        "pipeline_schedule": schedules.get(schedule, schedule.removesuffix("ZeroBubble").lower()),
        "offload": "optimizer+parameters" if config.training.enable_cpu_offload else "none",
        "tp_overlap": overlaps_tp,
        "cuda_graphs": "none" if getattr(config.training, "disable_cuda_graphs", True) else "full",
    }


def torchtitan(arguments):
    from torchtitan.config import ConfigLoader
    from torchtitan.distributed.parallelism_context import DistributedTopology, ParallelismContext
    from torchtitan.distributed.pipeline_parallel import _get_pipeline_metadata
    from torchtitan.models.base.module import Module

    sys.modules.pop("tuned_recipe", None)
    importlib.invalidate_caches()
    with patch.object(sys, "path", os.environ["PYTHONPATH"].split(":") + sys.path):
        config = ConfigLoader().load(arguments[2:])
    parallelism, training = config.parallelism, config.training
    topology = DistributedTopology(int(os.environ["WORLD_SIZE"]))
    context = ParallelismContext.from_config(parallelism, topology, dump_folder=config.dump_folder)
    if context.pp_enabled:
        _get_pipeline_metadata(context, parallelism, config.model)
    remat = type(config.activation_remat).__name__
    modules = " ".join(module._owner.__name__ for _, module, _, _ in config.model.traverse(Module.Config, recurse=True))
    dispatchers = [name.lower() for name in ("AllToAll", "DeepEP", "HybridEP") if name + "TokenDispatcher" in modules]
    chunks = parallelism.pipeline_parallel_module_fqns_per_model_part or []
    techniques = titan_techniques(config, "Async" in modules) | {
        "etp_degree": 1,
        "pipeline_layout": [sum(name.startswith("layers.") for name in chunk) for chunk in chunks],
        "precision": "bf16",
        "moe_dispatcher": "+".join(dispatchers),
    }
    return titan_layout(parallelism, len(config.model.layers)) | {
        "micro_batch": training.num_tokens_per_microbatch_per_dp_rank / training.max_context_length,
        "global_batch": training.num_tokens_per_train_step / training.max_context_length,
        "recompute": {"NoneType": "none", "FullActivationRematConfig": "full"}.get(remat, "core_attn"),
        "outputs": [config.dump_folder, config.checkpointer and "checkpoints"],
        "techniques": techniques,
    }


def torchtitan_flags(arguments):
    from torchtitan.config import ConfigManager

    config = ConfigManager().parse_args(arguments[2:])
    parallelism, training, remat = config.parallelism, config.training, config.activation_checkpoint
    mode = getattr(remat, "mode", None) or type(remat).__qualname__.lower()
    has_pipeline = parallelism.pipeline_parallel_degree > 1
    overlaps_tp = any(getattr(part, "enable_async_tensor_parallel", False) for part in (parallelism, config.compile))
    return titan_layout(parallelism, int(os.environ["LAYERS"])) | {
        "micro_batch": parallelism.pipeline_parallel_microbatch_size if has_pipeline else training.local_batch_size,
        "global_batch": training.global_batch_size,
        "recompute": "none" if "none" in mode else "full" if "full" in mode else "core_attn",
        "outputs": [getattr(config, "job", config).dump_folder, "checkpoints" if config.checkpoint.enable else None],
        "techniques": titan_techniques(config, overlaps_tp),
    }


PROBES = {"megatron": megatron, "torchtitan": torchtitan, "torchtitan-flags": torchtitan_flags}


def main():
    probe = PROBES[sys.argv[1]]
    with open(sys.argv[2]) as file:
        cases = json.load(file)
    results = []
    for case in cases:
        try:
            with patch.dict(os.environ, case["environment"]):
                results.append(probe(case["arguments"]))
        except (Exception, SystemExit) as error:
            results.append({"error": f"{type(error).__name__}: {error}"})
    with open(sys.argv[3], "w") as file:
        json.dump(results, file)


if __name__ == "__main__":
    main()
