# DeepSpeed 0.20 under the Hugging Face Trainer of transformers 5. The command is a script that takes the Trainer's flags.
# Each trial gets a copy of the file that --deepspeed names, or a new one.
label: DeepSpeed
aliases: [deepspeed-hf, huggingface]
cost_profile: deepspeed
steps: 20
# The Trainer silences DeepSpeed's timer, so the speed is read from its progress bar; see TQDM_BAR_FORMAT below.
# A script that drives DeepSpeed itself logs CurrSamplesPerSec, and the memory beside it.
metric_cfg: {name: Trainer steps/s, unit: steps/s}
memory: {name: MaxMemAllocated, unit: GiB}

arguments:
  deepspeed_config: {flag: [--deepspeed, --deepspeed_config, --ds_config]}
  engine_config: {flag: --deepspeed_config}
  short_config: {flag: --ds_config}
  arguments_file: {holds_flags: true}
  named_arguments_file: {flag: [--config, --config_file, --config_path], holds_flags: true}
  fsdp_options: {flag: --fsdp NAME...}
  own_global_batch: {key: train_batch_size}
  own_micro_batch: {flag: --per_device_train_batch_size, key: train_micro_batch_size_per_gpu}
  own_accumulation: {flag: --gradient_accumulation_steps, key: gradient_accumulation_steps}
  own_mp: {key: tensor_parallel.autotp_size}
  # The Trainer leaves the length to the script. These are the names in the common ones.
  own_length:
    flag: [--max_seq_length, --block_size, --cutoff_len, --model_max_length, --max_length, --seq_length, --seq_len,
           --max_seq_len, --sequence_length]
  bf16: {switch: --bf16, key: bf16.enabled}
  fp16: {switch: --fp16, key: fp16.enabled}
  fp8: {switch: --fp8}
  own_scale_power: {key: fp16.initial_scale_power}
  own_stage: {key: zero_optimization.stage}
  optimizer_device: {key: zero_optimization.offload_optimizer.device}
  parameter_device: {key: zero_optimization.offload_param.device}
  # The older spellings, which DeepSpeed still translates.
  cpu_offload: {key: zero_optimization.cpu_offload}
  cpu_offload_param: {key: zero_optimization.cpu_offload_param}
  cpu_offload_params: {key: zero_optimization.cpu_offload_params}
  optimizer_type: {key: optimizer.type}
  has_bf16_moments: {key: bf16.bf16_optimizer_states}
  gradient_type: {key: data_types.grad_accum_dtype}
  checkpointing_options: {flag: [--activation_checkpointing_kwargs, --gradient_checkpointing_kwargs]}
  compiles: {switch: --torch_compile}
  uses_liger: {switch: [--use_liger_kernel, --enable_liger_kernel]}
  attention_implementation: {flag: --attn_implementation}
  own_allocator: {env: PYTORCH_CUDA_ALLOC_CONF}
  # As TRL and LLaMA-Factory name them.
  uses_peft: {switch: --use_peft}
  finetuning_type: {flag: --finetuning_type}
  own_lora_rank: {flag: [--lora_r, --lora_rank]}
  lora_modules: {flag: [--lora_target_modules NAME..., --lora_target NAME...]}
  loads_in_4bit: {switch: --load_in_4bit}
  loads_in_8bit: {switch: --load_in_8bit}
  quantization_bit: {flag: --quantization_bit}
  trl_offloads_activations: {switch: --activation_offloading}
file: {name: ds_config.json, from: deepspeed_config}

variables:
  own_data_ranks: num_gpus // (own_mp if own_mp otherwise 0 > 0 else 1)
  stated_global_batch: own_global_batch
  derived_global_batch: own_micro_batch * own_accumulation * own_data_ranks
  default_global_batch: >-
    own_micro_batch otherwise 8 * own_accumulation otherwise 1 * own_data_ranks
    if known own_micro_batch or known own_accumulation else None
  stated_seq_length: own_length
  stated_dtype: "'fp8' if fp8 else 'bf16' if bf16 else 'fp16' if fp16 else 'fp32' if known own_micro_batch else None"

  asks_for_parameter_offload: >-
    (parameter_device otherwise 'none' != 'none' or cpu_offload_param otherwise 0 or cpu_offload_params otherwise 0)
    and own_stage otherwise 3 == 3
  asks_for_optimizer_offload: >-
    (optimizer_device otherwise 'none' != 'none' or cpu_offload otherwise 0) and own_stage otherwise 3 != 0
  asks_for_activation_offload: >-
    trl_offloads_activations or '"offload":true' in checkpointing_options otherwise '' without ' '
  stated_offload: >-
    ('activations ' if asks_for_activation_offload else '') + ('optimizer ' if asks_for_optimizer_offload else '') +
    ('parameters' if asks_for_parameter_offload else '')
  stated_optimizer: "'muon' if optimizer_type == 'Muon' or optimizer_type == 'muon' else None"
  stated_optimizer_state_dtype: "'bf16' if has_bf16_moments else None"
  stated_master_gradients: gradient_type == 'fp32'
  stated_kernel_stack: "'compiled' if compiles else 'fused' if uses_liger else None"
  stated_loss_kernel: "'chunked' if uses_liger else 'compiled' if compiles else None"
  stated_flash_attention: False if attention_implementation == 'eager' else None
  stated_attention_kernel: >-
    'sdpa' if attention_implementation == 'sdpa' else
    'flash2' if attention_implementation == 'flash_attention_2' else
    'flash3' if attention_implementation == 'flash_attention_3' else
    'flash4' if attention_implementation == 'flash_attention_4' else None
  stated_expandable_segments: "'expandable_segments:True' in own_allocator"
  uses_lora: uses_peft or finetuning_type otherwise '' == 'lora'
  stated_lora_rank: (own_lora_rank * 1) otherwise (16 if uses_peft else 8) if uses_lora else None
  # Unless it is told more, PEFT adapts only queries and values.
  targets: lora_modules otherwise ('q_proj v_proj' if uses_peft else 'all')
  stated_lora_targets: >-
    None if not uses_lora else
    'all' if 'all' in targets or 'up_proj' in targets or 'down_proj' in targets or 'gate_proj' in targets else
    'qkvo' if 'o_proj' in targets else 'qkv'
  stated_weight_quantization: >-
    None if not uses_lora else 'nf4' if loads_in_4bit or quantization_bit otherwise 0 == 4 else
    'int8' if loads_in_8bit or quantization_bit otherwise 0 == 8 else None

  # What is in effect: the strategy's setting, or else the job's own.
  offloads_parameters: ('parameters' in offload) otherwise asks_for_parameter_offload
  offloads: offloads_parameters or ('optimizer' in offload) otherwise asks_for_optimizer_offload
  adds_activation_offload: ('activations' in offload) and not asks_for_activation_offload
  # Offload is a part of ZeRO, so a single replica that offloads keeps its stage although it shards nothing.
  zero_stage: >-
    sharding_stage if sharding_degree > 1 else 0 if not offloads else
    3 if offloads_parameters or own_stage otherwise 0 == 0 else own_stage

constraints: [mp_divides_kv_heads]

rules:
  no_pipeline:
    needs: pp_degree == 1
    reason: has no pipeline under the Hugging Face Trainer
  shards_over_all_ranks:
    needs: dp_degree == 1 or sharding_degree == 1
    reason: shards over all data-parallel ranks or none, so dp or sharding must be 1
  keeps_offload:
    needs: not offloads or dp_degree == 1
    reason: offloads only under ZeRO, so the ranks must shard and dp must be 1
  keeps_parameter_offload:
    needs: not offloads_parameters or zero_stage == 3
    reason: offloads parameters only at sharding stage 3
  keeps_fsdp_offload:
    needs: not ('offload' in fsdp_options)
    reason: takes the place of --fsdp, whose offload would be lost; ask for offload in a file for --deepspeed instead
  activation_offload:
    needs: not adds_activation_offload or (use_recompute otherwise False and not known checkpointing_options)
    reason: is given an offload of activations only with recompute, and where the job has no options for that
  keeps_activation_offload:
    needs: ('activations' in offload) or trl_offloads_activations or not asks_for_activation_offload
    reason: cannot take the offload out of the job's own options for checkpointing
  mp_sharding_stage:
    needs: mp_degree == 1 or zero_stage < 3
    reason: is given tensor parallelism only up to sharding stage 2
  sequence_parallel:
    needs: not use_sequence_parallel
    reason: has no sequence parallelism within a tensor-parallel group
  recompute_granularity:
    needs: not use_recompute or recompute_granularity == 'full'
    reason: recomputes whole layers only

settings:
  - set:
      - --deepspeed {settings_file}
      - --per_device_train_batch_size {micro_batch_size}
      - --gradient_accumulation_steps {gradient_accumulation_steps}
    remove: [--auto_find_batch_size BOOL, --fsdp OPTIONS, --fsdp_config FILE]
    keys:
      zero_optimization.stage: "{zero_stage}"
      tensor_parallel: null
      # The Trainer fills these in from its flags.
      train_batch_size: auto
      train_micro_batch_size_per_gpu: auto
      gradient_accumulation_steps: auto
  - when: known engine_config
    set:
      - --deepspeed_config {settings_file}
  - when: known short_config
    set:
      - --ds_config {settings_file}
  - when: not known deepspeed_config
    keys: {bf16.enabled: auto, fp16.enabled: auto, gradient_clipping: auto}
  - when: mp_degree > 1
    keys: {tensor_parallel.autotp_size: "{mp_degree}"}
  - when: ('optimizer' in offload) and not asks_for_optimizer_offload
    keys: {zero_optimization.offload_optimizer: {device: cpu, pin_memory: true}}
  - when: ('parameters' in offload) and not asks_for_parameter_offload
    keys: {zero_optimization.offload_param: {device: cpu, pin_memory: true}}
  - when: not ('optimizer' in offload)
    keys: {zero_optimization.offload_optimizer: null, zero_optimization.cpu_offload: null}
  - when: adds_activation_offload
    set: ['--activation_checkpointing_kwargs {"offload":true}']
  - when: not ('activations' in offload)
    remove: [--activation_offloading BOOL]
  - when: zero_stage < 3 or not ('parameters' in offload)
    keys:
      zero_optimization.offload_param: null
      zero_optimization.cpu_offload_param: null
      zero_optimization.cpu_offload_params: null
  - when: zero_stage < 3
    keys:
      zero_optimization.offload_optimizer.super_offload: null
      zero_optimization.offload_optimizer.ratio: null
      zero_optimization.reflow: null
      zero_optimization.zero_hpz_partition_size: null
      zero_optimization.zero_quantized_weights: null
      zero_optimization.zero_quantized_nontrainable_weights: null
      zero_optimization.zero_quantized_gradients: null
      zero_optimization.mics_shard_size: null
      zero_optimization.mics_hierarchical_params_gather: null
  - when: zero_stage == 0
    keys: {zero_optimization.offload_optimizer: null, zero_optimization.cpu_offload: null}
  - when: known use_recompute
    set:
      - --gradient_checkpointing {use_recompute}

  - when: short_run
    set:
      - --max_steps {steps}
      - --output_dir {trial_dir}/output
      - --save_strategy no
      - --eval_strategy no
      - --do_eval False
      - --do_predict False
      - --eval_on_start False
      - --load_best_model_at_end False
      - --push_to_hub False
      - --report_to none
      - --disable_tqdm False
      - --logging_strategy steps
      - --logging_steps 1
      # The filter would log the mean of the earlier losses in place of a NaN.
      - --logging_nan_inf_filter False
      # At this level the Trainer states its batch.
      - --log_level info
    env:
      # Every other bar has a description, which spoils the metric's name.
      TQDM_BAR_FORMAT: "{{n}}/{{total}} Trainer{{desc}} steps/s: {{rate}}"
      # Each step on its own.
      TQDM_SMOOTHING: "1"
      TQDM_MININTERVAL: "0"
      TQDM_MINITERS: "1"
    remove:
      - --report_to NAME...
      - --evaluation_strategy NAME
      - --resume_from_checkpoint DIR
      - --enable_jit_checkpoint BOOL
    keys: {steps_per_print: 1, tensorboard: null, wandb: null, csv_monitor: null, comet: null, flops_profiler: null}
  - when: short_run
    optional: true
    remove: [--logging_dir DIR]
  # From the default of 2^16, the first steps overflow and are skipped.
  - when: short_run and fp16 and not known own_scale_power
    keys: {fp16.initial_scale_power: 12}

new_config:
  space:
    {dp_degree: auto, sharding_degree: auto, sharding_stage: auto, micro_batch_size: auto, use_recompute: auto,
     recompute_granularity: [full]}
  variants:
    # Only stage 3 can offload parameters.
    - when: offloads_parameters
      space: {sharding_stage: [3]}
  advice: Make the command your own script that takes the Trainer's flags, with its model and data.
  command: [train.py, --do_train, --bf16, --output_dir, output]
