"""Hands commands to a framework's own argument and config validation, and prints what it made of each.

Usage: framework_probe.py megatron|torchtitan|torchtitan-flags CASES.json RESULTS.json

A case has `arguments` (without the program) and `environment`. A result is either `error`, or the strategy that the
framework would run, in shardtune's names, and where it would write.
"""

import importlib
import json
import os
import sys
from unittest.mock import patch


def megatron(arguments):
    import torch
    from megatron.core.transformer.transformer_block import get_num_layers_to_build
    from megatron.training import arguments as options
    from megatron.training.argument_utils import core_transformer_config_from_args

    # The only thing that its checks ask a GPU is which generation it is.
    with (
        patch.object(sys, "argv", ["pretrain_gpt.py", *arguments]),
        patch.object(options, "get_device_arch_version", lambda: 9),
        patch.object(torch.cuda, "get_device_capability", lambda *_: (9, 0)),
    ):
        args = options.validate_args(options.parse_args())
        config = core_transformer_config_from_args(args)
    # It checks the split of the layers only as it builds them.
    get_num_layers_to_build(config, vp_stage=0 if config.virtual_pipeline_model_parallel_size else None, pp_rank=0)
    fsdp_stages = {"optim_grads": 2, "optim_grads_params": 3}
    stage = fsdp_stages[args.data_parallel_sharding_strategy] if args.use_megatron_fsdp else 1
    return {
        "mp": config.tensor_model_parallel_size,
        "pp": config.pipeline_model_parallel_size,
        "vpp": config.virtual_pipeline_model_parallel_size or 1,
        "cp": config.context_parallel_size,
        "ep": config.expert_model_parallel_size,
        "data_ranks": args.data_parallel_size,
        "stage": stage if args.use_distributed_optimizer else 0,
        "micro_batch": args.micro_batch_size,
        "global_batch": args.global_batch_size,
        "recompute": {None: "none", "full": "full", "selective": "core_attn"}[config.recompute_granularity],
        "outputs": [args.save, args.load, args.tensorboard_dir],
    }


def titan_layout(parallelism, layers):
    shards = parallelism.data_parallel_shard_degree * parallelism.context_parallel_degree
    stages = parallelism.pipeline_parallel_degree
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


def torchtitan(arguments):
    from torchtitan.config import ConfigLoader
    from torchtitan.distributed.parallelism_context import DistributedTopology, ParallelismContext
    from torchtitan.distributed.pipeline_parallel import _get_pipeline_metadata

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
    return titan_layout(parallelism, len(config.model.layers)) | {
        "micro_batch": training.num_tokens_per_microbatch_per_dp_rank / training.max_context_length,
        "global_batch": training.num_tokens_per_train_step / training.max_context_length,
        "recompute": {"NoneType": "none", "FullActivationRematConfig": "full"}.get(remat, "core_attn"),
        "outputs": [config.dump_folder, config.checkpointer and "checkpoints"],
    }


def torchtitan_flags(arguments):
    from torchtitan.config import ConfigManager

    config = ConfigManager().parse_args(arguments[2:])
    parallelism, training, remat = config.parallelism, config.training, config.activation_checkpoint
    mode = getattr(remat, "mode", None) or type(remat).__qualname__.lower()
    has_pipeline = parallelism.pipeline_parallel_degree > 1
    return titan_layout(parallelism, int(os.environ["LAYERS"])) | {
        "micro_batch": parallelism.pipeline_parallel_microbatch_size if has_pipeline else training.local_batch_size,
        "global_batch": training.global_batch_size,
        "recompute": "none" if "none" in mode else "full" if "full" in mode else "core_attn",
        "outputs": [getattr(config, "job", config).dump_folder, "checkpoints" if config.checkpoint.enable else None],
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
