# Megatron-LM, as of megatron-core 0.21. The command is its pretrain script with the model's and the data's flags.
label: Megatron-LM
aliases: [megatron, megatron-core]
cost_profile: megatron-lm
steps: 20
metric_cfg: {name: "elapsed time per iteration (ms)", unit: ms/step}
memory: {line: "memory (MB)", name: max reserved, unit: MiB}

variables:
  # Context ranks share the optimizer state too.
  is_sharded: sharding_degree * cp_degree > 1
  uses_fsdp: sharding_degree > 1 and sharding_stage > 1
  fsdp_strategy: "'optim_grads' if sharding_stage == 2 else 'optim_grads_params'"
  has_experts: known num_experts and num_experts > 1

rules:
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

settings:
  - set:
      - --tensor-model-parallel-size {mp_degree}
      - --pipeline-model-parallel-size {pp_degree}
      - --context-parallel-size {cp_degree}
      - --expert-model-parallel-size {ep_degree}
      - --micro-batch-size {micro_batch_size}
      - --global-batch-size {global_batch_size}
    remove:
      - --num-virtual-stages-per-pipeline-rank N
      - --num-layers-per-virtual-pipeline-stage N
      - --pipeline-model-parallel-layout TEXT
      - --decoder-first-pipeline-num-layers N
      - --decoder-last-pipeline-num-layers N
      - --account-for-embedding-in-pipeline-split
      - --account-for-loss-in-pipeline-split
      - --expert-tensor-parallel-size N
      - --hierarchical-context-parallel-sizes N...
      - --use-distributed-optimizer
      - --num-distributed-optimizer-instances N
      - --use-megatron-fsdp
      - --use-torch-fsdp2
      - --data-parallel-sharding-strategy NAME
  - when: vpp_degree > 1
    set:
      - --num-virtual-stages-per-pipeline-rank {vpp_degree}
    remove: [--no-overlap-p2p-communication]
  - when: use_sequence_parallel or (has_experts and mp_degree > 1)
    set: [--sequence-parallel]
  - when: not use_sequence_parallel
    remove: [--sequence-parallel, --tp-comm-overlap]
  - when: ep_degree == 1 or (pp_degree > 1 and vpp_degree == 1) or (use_recompute and recompute_granularity == 'full')
    remove: [--overlap-moe-expert-parallel-comm, --delay-wgrad-compute]

  - when: is_sharded
    set: [--use-distributed-optimizer]
  - when: is_sharded and dp_degree > 1
    set:
      - --num-distributed-optimizer-instances {dp_degree}
  - when: not is_sharded
    remove: [--overlap-param-gather, --fp8-param-gather]
  - when: uses_fsdp
    set:
      - --use-megatron-fsdp
      - --data-parallel-sharding-strategy {fsdp_strategy}
      - --ckpt-format fsdp_dtensor
    # FSDP refuses 1. This is CUDA's default.
    env: {CUDA_DEVICE_MAX_CONNECTIONS: "8"}
  - when: not uses_fsdp and mp_degree * cp_degree > 1
    env: {CUDA_DEVICE_MAX_CONNECTIONS: "1"}

  - when: known use_recompute
    remove:
      - --recompute-activations
      - --recompute-granularity NAME
      - --recompute-method NAME
      - --recompute-num-layers N
      - --recompute-modules NAME...
      - --distribute-saved-activations
  - when: use_recompute and recompute_granularity == 'full'
    set: [--recompute-granularity full, --recompute-method uniform, --recompute-num-layers 1]
  - when: use_recompute and recompute_granularity == 'core_attn'
    set: [--recompute-granularity selective]

  # The exit interval keeps the real schedule, and with it the cache of the data's index.
  - when: short_run
    set:
      - --exit-interval {steps}
      - --log-interval 1
      - --log-throughput
      - --log-memory-interval 1
      - --eval-iters 0
      - --eval-interval 1000000
    remove:
      - --save DIR
      - --save-interval N
      - --persistent-save-interval N
      - --save-retain-interval N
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
      - --load DIR
      - --exit-on-missing-checkpoint
      - --rampup-batch-size N...
      - --step-batch-size-schedule TEXT
      - --log-progress
      - --tensorboard-dir DIR
      - --wandb-project NAME
      - --wandb-save-dir DIR
      - --config-logger-dir DIR
      - --result-rejected-tracker-filename FILE
      - --record-memory-history
      - --profile

new_config:
  space:
    {dp_degree: auto, mp_degree: auto, pp_degree: auto, vpp_degree: auto, sharding_degree: auto, sharding_stage: [1],
     micro_batch_size: [1, 2, 4, 8], use_recompute: auto, recompute_granularity: [full, core_attn],
     use_sequence_parallel: true}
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
