# PaddleNLP 3.0. The command is a script of its Trainer, such as run_pretrain.py, with or without a JSON file of
# arguments. A flag overrules that file, so settings are turned off here and not merely removed.
label: PaddleNLP
cost_profile: paddleformers
parallelizer: {rank_order: paddle}
steps: 24
metric_cfg: {name: interval_samples_per_second, unit: samples/s}
memory: {name: max_memory_reserved, unit: GiB}

variables:
  stage: sharding_stage if sharding_degree > 1 else 1
  has_expert_ranks: ep_degree > 1

rules:
  mp_divides_hidden:
    needs: hidden_size % mp_degree == 0 and vocab_size % mp_degree == 0
    reason: needs mp to divide the hidden size and the vocabulary
  vpp_divides_layers:
    needs: num_layers % (pp_degree * vpp_degree) == 0
    reason: needs pp x vpp to divide the layers
  vpp_needs_pipeline_above_2:
    needs: vpp_degree == 1 or pp_degree > 2
    reason: needs pp above 2 for virtual stages
  pipeline_sharding_stage:
    needs: pp_degree == 1 or stage == 1
    reason: allows only sharding stage 1 in a pipeline
  pipeline_underfilled:
    needs: gradient_accumulation_steps >= pp_degree
    reason: needs as many micro batches in a step as pipeline stages
  ep_needs_no_dp:
    needs: ep_degree == 1 or dp_degree == 1
    reason: needs dp to be 1 under ep

settings:
  - set:
      - --tensor_parallel_degree {mp_degree}
      - --pipeline_parallel_degree {pp_degree}
      - --sharding_parallel_degree {sharding_degree}
      - --sharding stage{stage}
      - --context_parallel_degree {cp_degree}
      - --per_device_train_batch_size {micro_batch_size}
      - --gradient_accumulation_steps {gradient_accumulation_steps}
    remove: [--sharding_degree N]
  - when: pp_degree > 1
    set:
      - --virtual_pp_degree {vpp_degree}
  - when: num_experts > 1
    set:
      - --expert_parallel_degree {ep_degree}
      - --use_expert_parallel {has_expert_ranks}
  - when: known use_sequence_parallel
    set:
      - --sequence_parallel {use_sequence_parallel}
  - when: known use_recompute
    set:
      - --recompute {use_recompute}
  - when: use_recompute
    set:
      - --recompute_granularity {recompute_granularity}
  - when: known refined_recompute
    set:
      - --refined_recompute {refined_recompute}

  - when: short_run
    set:
      - --max_steps {steps}
      - --output_dir {trial_dir}/output
      - --output_signal_dir {trial_dir}/output
      - --logging_dir {trial_dir}/output/logs
      - --save_strategy no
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
  space:
    {dp_degree: auto, mp_degree: auto, pp_degree: auto, vpp_degree: auto, sharding_degree: auto, sharding_stage: auto,
     micro_batch_size: [1, 2, 4, 8], use_recompute: auto}
  advice: Make the command your own script, with its JSON file of arguments.
  command: [run_pretrain.py, pretrain_argument.json]
