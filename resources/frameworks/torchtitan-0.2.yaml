# torchtitan 0.2, where a run is a TOML file with flags on top.
preset: torchtitan-0.3
label: torchtitan 0.2

arguments:
  job_file: {flag: --job.config_file, holds_flags: true}
  own_expert_mp: {flag: --parallelism.expert_tensor_parallel_degree}
  offloads: {switch: --training.enable_cpu_offload}

rules:
  keeps_offload:
    needs: not offloads or sharding_degree * cp_degree > 1 or num_gpus == 1
    reason: offloads only under FSDP, so the ranks must shard
  sequence_parallel:
    needs: splits_sequence
    reason: always splits the sequence under mp

settings:
  # As torchtitan's run_train.sh does.
  - when: not known own_allocator and not known own_cuda_allocator
    env: {PYTORCH_ALLOC_CONF: "expandable_segments:True"}
  - set:
      - --parallelism.data_parallel_replicate_degree {dp_degree}
      - --parallelism.data_parallel_shard_degree {sharding_degree}
      - --parallelism.fsdp_reshard_after_forward {reshard}
      - --parallelism.tensor_parallel_degree {mp_degree}
      - --parallelism.context_parallel_degree {cp_degree}
      - --parallelism.expert_parallel_degree {ep_degree}
      - --parallelism.pipeline_parallel_degree {pp_degree}
      - --training.local_batch_size {samples_per_pass}
      - --training.global_batch_size {global_batch_size}
    remove: [--parallelism.pipeline_parallel_layers_per_stage N, --parallelism.module_fqns_per_model_part NAME...,
             --parallelism.pipeline_parallel_schedule_csv FILE]
  # Experts are split by mp or not at all.
  - when: own_expert_mp > 1
    set:
      - --parallelism.expert_tensor_parallel_degree {mp_degree}
  - when: pp_degree > 1
    set:
      - --parallelism.pipeline_parallel_schedule {schedule}
      - --parallelism.pipeline_parallel_microbatch_size {micro_batch_size}
  - when: vpp_degree > 1
    set:
      - --parallelism.pipeline_parallel_layers_per_stage {layers_per_stage}
  - when: known use_recompute
    set:
      - --activation_checkpoint.mode {checkpointing}
  - when: short_run
    set:
      - --training.steps {steps}
      - --job.dump_folder {trial_dir}/output
      - --checkpoint.no_enable
      - --validation.no_enable
      - --metrics.log_freq 1
      - --metrics.disable_color_printing
      - --metrics.no_enable_tensorboard
      - --metrics.no_enable_wandb
      - --profiling.no_enable_profiling
    remove: [--checkpoint.enable, --validation.enable, --metrics.enable_tensorboard, --metrics.enable_wandb,
             --profiling.enable_profiling]

new_config:
  advice: Give --job.config_file the TOML file of your model.
  command: [python3, -m, torchtitan.train, --job.config_file, torchtitan/models/llama3/train_configs/llama3_8b.toml,
            --training.seq_len, "{seq_length}"]
  settings: null
