# PaddleFormers 1.2, which is PaddleNLP's Trainer under other names. The command is a script that takes its flags.
preset: paddlenlp
label: PaddleFormers
parallelizer: null

variables:
  # Its context ranks are taken from the sharding group.
  sharding_group: sharding_degree * cp_degree

rules:
  recompute_granularity:
    needs: not use_recompute or recompute_granularity != 'full_attn'
    reason: cannot recompute the whole attention block alone (full_attn)

settings:
  - set:
      - --tensor_model_parallel_size {mp_degree}
      - --pipeline_model_parallel_size {pp_degree}
      - --sharding_parallel_size {sharding_group}
      - --sharding stage{stage}
      - --context_parallel_size {cp_degree}
      - --per_device_train_batch_size {micro_batch_size}
      - --gradient_accumulation_steps {gradient_accumulation_steps}
    remove: [--sharding_degree N]
  - when: pp_degree > 1
    set:
      - --virtual_pipeline_model_parallel_size {vpp_degree}
  - when: num_experts > 1
    set:
      - --expert_model_parallel_size {ep_degree}
      - --use_expert_parallel {has_expert_ranks}
  - when: known use_sequence_parallel
    set:
      - --sequence_parallel {use_sequence_parallel}
  - when: known use_recompute
    remove: [--recompute_granularity NAME, --recompute_method NAME, --recompute_num_layers N, --recompute_modules NAME...]
  - when: use_recompute and recompute_granularity == 'full'
    set: [--recompute_granularity full, --recompute_method uniform, --recompute_num_layers 1]
  - when: use_recompute and recompute_granularity == 'core_attn'
    set: [--recompute_granularity selective]

  - when: short_run
    set:
      - --max_steps {steps}
      - --output_dir {trial_dir}/output
      - --output_signal_dir {trial_dir}/output
      - --logging_dir {trial_dir}/output/logs
      - --save_strategy no
      - --save_hf_steps -1
      - --enable_zero_cost_checkpoint False
      - --evaluation_strategy no
      - --do_eval False
      - --do_predict False
      - --load_best_model_at_end False
      - --report_to none
      - --disable_tqdm True
      # Overlap at stage 2 refuses to log every step.
      - --logging_steps 2
    remove: [--report_to NAME..., --resume_from_checkpoint DIR]

new_config:
  space: {recompute_granularity: [full, core_attn]}
