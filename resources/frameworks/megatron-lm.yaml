# Megatron-LM, as of megatron-core 0.21. The command is its pretrain script with the model's and the data's flags.
label: Megatron-LM
aliases: [megatron, megatron-core]
cost_profile: megatron-lm
steps: 20
metric_cfg: {name: "elapsed time per iteration (ms)", unit: ms/step}
memory: {line: "memory (MB)", name: max reserved, unit: MiB}

arguments:
  own_global_batch: {flag: --global-batch-size}
  own_micro_batch: {flag: --micro-batch-size}
  own_batch_schedule: {flag: --step-batch-size-schedule}
  own_length: {flag: [--seq-length, --encoder-seq-length]}
  own_mp: {flag: --tensor-model-parallel-size}
  own_pp: {flag: --pipeline-model-parallel-size}
  own_cp: {flag: --context-parallel-size}
  own_experts: {flag: --num-experts}
  bf16: {switch: --bf16}
  fp16: {switch: --fp16}
  fp8_format: {flag: --fp8-format}
  own_loss_scale: {flag: [--loss-scale, --initial-loss-scale]}
  least_loss_scale: {flag: --min-loss-scale}
  checkpoint: {flag: --load}
  pretrained_checkpoint: {flag: --pretrained-checkpoint}
  checkpoint_format: {flag: --ckpt-format}
  uses_checkpoint_args: {switch: --use-checkpoint-args}
  offloads_optimizer: {switch: --optimizer-cpu-offload}
  has_precision_aware_optimizer: {switch: --use-precision-aware-optimizer}
  offloaded_layers: {flag: --cpu-offloading-num-layers}
  fsdp_version: {flag: --megatron-fsdp-version}
  cp_communication: {flag: --cp-comm-type NAME...}
  dispatcher: {flag: --moe-token-dispatcher-type}
  asks_for_expert_overlap: {switch: --overlap-moe-expert-parallel-comm}
  cuda_graphs: {flag: --cuda-graph-impl}
  yaml_config: {flag: --yaml-cfg}
  own_connections: {env: CUDA_DEVICE_MAX_CONNECTIONS}

variables:
  stated_global_batch: own_global_batch
  # Without a global batch, a step is one micro batch on each data-parallel rank.
  default_global_batch: >-
    None if known own_batch_schedule else
    own_micro_batch * num_gpus // (own_mp otherwise 1 * own_pp otherwise 1 * own_cp otherwise 1)
  stated_seq_length: own_length
  stated_dtype: >-
    'fp8' if known fp8_format else 'bf16' if bf16 else 'fp16' if fp16 else
    'fp32' if known own_length or known own_global_batch else None

  # Context ranks share the optimizer state too.
  is_sharded: sharding_degree * cp_degree > 1
  uses_fsdp: sharding_degree > 1 and sharding_stage > 1
  fsdp_strategy: "'optim_grads' if sharding_stage == 2 else 'optim_grads_params'"
  has_experts: known num_experts and num_experts > 1
  # These options exist only in the distributed optimizer. With an instance on each replica, it shards nothing.
  has_distributed_optimizer: is_sharded or offloads_optimizer or has_precision_aware_optimizer
  recomputes_layers: known use_recompute and use_recompute and recompute_granularity == 'full'
  can_overlap_experts: ep_degree > 1 and (pp_degree == 1 or vpp_degree > 1) and not recomputes_layers
  is_blackwell: "'B100' in gpu_name or 'B200' in gpu_name or 'B300' in gpu_name"

rules:
  takes_flags:
    needs: not known yaml_config
    reason: ignores every flag under --yaml-cfg, so no strategy would reach it; give the settings as flags
  mp_divides_kv_heads:
    needs: num_key_value_heads % mp_degree == 0 or mp_degree % num_key_value_heads == 0
    reason: needs the key-value heads to be a multiple or a divisor of mp
  mp_divides_intermediate:
    needs: intermediate_size % mp_degree == 0
    reason: needs mp to divide the intermediate size
  vpp_divides_layers:
    needs: num_layers % (pp_degree * vpp_degree) == 0
    reason: needs pp x vpp to divide the layers
  experts_fit_ranks:
    needs: num_gpus % (mp_degree * ep_degree * pp_degree) == 0
    reason: needs mp x ep x pp to divide the GPUs
  experts_need_sequence_parallel:
    needs: not has_experts or mp_degree == 1 or use_sequence_parallel
    reason: needs sequence parallelism for experts under mp
  pipeline_sharding_stage:
    needs: not uses_fsdp or pp_degree == 1
    reason: is given sharding stages 2 and 3, its FSDP, only without a pipeline
  recompute_granularity:
    needs: not use_recompute or recompute_granularity != 'full_attn'
    reason: cannot recompute the whole attention block alone (full_attn)
  keeps_activation_offload:
    needs: not offloaded_layers or (pp_degree == 1 and not use_recompute)
    reason: offloads activations (--cpu-offloading-num-layers) only without a pipeline and without recompute
  cuda_graphs_and_recompute:
    needs: not recomputes_layers or cuda_graphs == 'none' or cuda_graphs == 'full_iteration'
    reason: cannot recompute whole layers that --cuda-graph-impl captures

settings:
  - set:
      - --tensor-model-parallel-size {mp_degree}
      - --pipeline-model-parallel-size {pp_degree}
      - --context-parallel-size {cp_degree}
      - --expert-model-parallel-size {ep_degree}
      - --micro-batch-size {micro_batch_size}
    remove:
      - --num-virtual-stages-per-pipeline-rank N
      - --num-layers-per-virtual-pipeline-stage N
      - --pipeline-model-parallel-layout TEXT
      - --decoder-first-pipeline-num-layers N
      - --decoder-last-pipeline-num-layers N
      - --account-for-embedding-in-pipeline-split
      - --account-for-loss-in-pipeline-split
      - --expert-tensor-parallel-size N
      - --microbatch-group-size-per-virtual-pipeline-stage N
      - --use-mp-args-from-checkpoint-args
      - --use-distributed-optimizer
      - --num-distributed-optimizer-instances N
      - --expert-num-distributed-optimizer-instances N
      - --use-megatron-fsdp
      - --use-torch-fsdp2
      - --torch-fsdp2-no-reshard-after-forward
      - --data-parallel-sharding-strategy NAME
  # A schedule of batches excludes a global batch. Trials run without the schedule.
  - when: short_run or not known own_batch_schedule
    set:
      - --global-batch-size {global_batch_size}
  - when: pp_degree == 1
    remove: [--defer-embedding-wgrad-compute, --wgrad-deferral-limit N]
  - when: vpp_degree == 1
    remove: [--overlap-p2p-communication-warmup-flush]
  - when: vpp_degree == 1 or not is_sharded
    remove: [--overlap-param-gather-with-optimizer-step]
  # The sizes multiply to the command's own context-parallel size.
  - when: cp_degree != own_cp otherwise 1
    remove: [--hierarchical-context-parallel-sizes N...]
  - when: cp_degree != own_cp otherwise 1 and 'a2a+p2p' in cp_communication
    remove: [--cp-comm-type NAME...]
  - when: vpp_degree > 1
    set:
      - --num-virtual-stages-per-pipeline-rank {vpp_degree}
    remove: [--no-overlap-p2p-communication]
  - when: use_sequence_parallel or (has_experts and mp_degree > 1)
    set: [--sequence-parallel]
  - when: not use_sequence_parallel
    remove: [--sequence-parallel, --tp-comm-overlap]
  - when: mp_degree == 1 or use_sequence_parallel
    remove: [--distribute-saved-activations]
  - when: not can_overlap_experts
    remove: [--overlap-moe-expert-parallel-comm, --delay-wgrad-compute, --ep-overlap-early-attn-memory-release]
  - when: dispatcher == 'flex' and ep_degree * mp_degree == 1
    set: [--moe-token-dispatcher-type alltoall]
    remove: [--moe-enable-deepep, --moe-flex-dispatcher-backend NAME]

  # The second version of FSDP shards the optimizer by itself.
  - when: has_distributed_optimizer and not (uses_fsdp and fsdp_version otherwise 1 == 2)
    set: [--use-distributed-optimizer]
  - when: has_distributed_optimizer and dp_degree > 1
    set:
      - --num-distributed-optimizer-instances {dp_degree}
  - when: not has_distributed_optimizer
    remove: [--overlap-param-gather, --fp8-param-gather, --fp4-param-gather, --reuse-grad-buf-for-mxfp8-param-ag]
  - when: uses_fsdp
    set:
      - --use-megatron-fsdp
      - --data-parallel-sharding-strategy {fsdp_strategy}
      - --ckpt-format fsdp_dtensor
  - when: uses_fsdp and sharding_stage == 3
    remove: [--check-weight-hash-across-dp-replicas-interval N]
  - when: not uses_fsdp
    remove:
      - --fsdp-manual-registration
      - --fsdp-double-buffer
      - --overlap-outer-communication
      - --outer-dp-sharding-strategy NAME
      - --init-model-with-meta-device
  - when: not uses_fsdp and (checkpoint_format == 'fsdp_dtensor' or checkpoint_format == 'torch_dcp')
    remove: [--ckpt-format NAME]

  # FSDP refuses 1, and 8 is CUDA's default.
  - when: uses_fsdp and own_connections otherwise 1 == 1
    env: {CUDA_DEVICE_MAX_CONNECTIONS: "8"}
  # Before Blackwell, tensor and context parallelism demand 1, unless the experts' communication is overlapped.
  - when: >-
      not uses_fsdp and mp_degree * cp_degree > 1 and not is_blackwell and
      not (asks_for_expert_overlap and can_overlap_experts)
    env: {CUDA_DEVICE_MAX_CONNECTIONS: "1"}

  - when: known use_recompute
    remove:
      - --recompute-activations
      - --recompute-granularity NAME
      - --recompute-method NAME
      - --recompute-num-layers N
      - --recompute-modules NAME...
      - --distribute-saved-activations
      - --moe-layer-recompute
  - when: recomputes_layers
    set: [--recompute-granularity full, --recompute-method uniform, --recompute-num-layers 1]
  - when: use_recompute and recompute_granularity == 'core_attn'
    set: [--recompute-granularity selective]

  # The exit interval keeps the real schedule, and with it the cache of the data's index.
  - when: short_run
    set:
      - --exit-interval {steps}
      - --log-interval 1
      - --log-throughput
      - --eval-iters 0
      - --eval-interval 1000000
    remove:
      - --save DIR
      - --save-params-interval N
      - --save-activations-interval N
      - --save-tokens-per-expert-interval N
      - --save-wgrads-interval N
      - --save-dgrads-interval N
      - --save-config-filepath FILE
      - --async-save
      - --non-persistent-save-interval N
      - --non-persistent-ckpt-type NAME
      - --non-persistent-global-ckpt-dir DIR
      - --non-persistent-local-ckpt-dir DIR
      - --replication
      - --exit-on-missing-checkpoint
      - --moe-use-upcycling
      - --eval-global-batch-size N
      - --eval-micro-batch-size N
      - --rampup-batch-size N...
      - --step-batch-size-schedule TEXT
      - --tensorboard-dir DIR
      - --wandb-project NAME
      - --config-logger-dir DIR
      - --result-rejected-tracker-filename FILE
      - --record-memory-history
      - --profile
  # These do nothing without --save and --wandb-project.
  - when: short_run
    optional: true
    remove:
      - --save-interval N
      - --persistent-save-interval N
      - --save-retain-interval N
      - --log-progress
      - --wandb-save-dir DIR
  - when: short_run and not uses_checkpoint_args
    remove: [--load DIR]
  # The checkpoint describes the model, so it stays. Only its weights are read, and steps count from 0.
  - when: short_run and uses_checkpoint_args
    set: [--finetune]
  # An untrained router sends most tokens to a few experts, unlike the one in the checkpoint.
  - when: >-
      short_run and (has_experts or own_experts > 1) and known checkpoint and not uses_checkpoint_args and
      not known pretrained_checkpoint
    set: [--moe-router-force-load-balancing]
  # From the default of 2^32, the loss scale would overflow in every step of a trial.
  - when: short_run and fp16 and not known own_loss_scale and least_loss_scale otherwise 1 <= 4096
    set: [--initial-loss-scale 4096]

new_config:
  space:
    {dp_degree: auto, mp_degree: auto, pp_degree: auto, vpp_degree: auto, sharding_degree: auto, sharding_stage: [1],
     micro_batch_size: [1, 2, 4, 8], use_recompute: auto, recompute_granularity: [full, core_attn],
     use_sequence_parallel: true}
  variants:
    - when: own_cp > 1
      space: {cp_degree: auto}
  advice: >-
    The command trains on made-up data. Run it in Megatron-LM's folder, or give the path to pretrain_gpt.py.
  command: [pretrain_gpt.py]
  settings:
    - set:
        - --num-layers {num_layers}
        - --hidden-size {hidden_size}
        - --num-attention-heads {num_attention_heads}
        - --seq-length {seq_length}
        - --max-position-embeddings {seq_length}
        - --vocab-size {vocab_size}
        - --tokenizer-type NullTokenizer
        - --mock-data
        - --bf16
        - --lr 1e-4
        - --train-iters 1000
        - --eval-iters 0
        - --eval-interval 1000
        - --overlap-grad-reduce
        - --overlap-param-gather
    - when: known intermediate_size
      set:
        - --ffn-hidden-size {intermediate_size}
    - when: known head_dim
      set:
        - --kv-channels {head_dim}
    - when: num_key_value_heads < num_attention_heads
      set:
        - --group-query-attention
        - --num-query-groups {num_key_value_heads}
    - when: gated_mlp
      set: [--swiglu, --normalization RMSNorm, --position-embedding-type rope, --disable-bias-linear]
    - when: not tie_word_embeddings
      set: [--untie-embeddings-and-output-weights]
    - when: has_experts
      set:
        - --num-experts {num_experts}
        - --moe-router-topk {num_experts_per_tok}
        - --moe-token-dispatcher-type alltoall
        - --moe-router-force-load-balancing
