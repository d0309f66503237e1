# What training programs log about the job that they run. A trial whose log says otherwise cannot win.
# `line` is text that the line holds. `figures` has the name beside each number, and the formula for what it should be.

# Megatron
- line: using world size
  figures:
    tensor-model-parallel size: mp_degree
    pipeline-model-parallel size: pp_degree
    context-parallel size: cp_degree
    context-parallel group size: cp_degree
    data-parallel size: dp_degree * sharding_degree
    data-parallel-size: dp_degree * sharding_degree
- line: " ...."
  figures:
    tensor_model_parallel_size: mp_degree
    pipeline_model_parallel_size: pp_degree
    micro_batch_size: micro_batch_size
    global_batch_size: global_batch_size
    num_layers: num_layers
    hidden_size: hidden_size
    seq_length: seq_length
    # DeepSpeed
    train_micro_batch_size_per_gpu: micro_batch_size
- figures:
    global batch size: global_batch_size

# torchtitan
- line: "device mesh with parallelism"
  figures: {tp: mp_degree, pp: pp_degree, cp: cp_degree, ep: ep_degree, dp_replicate: dp_degree, dp_shard: sharding_degree}
- line: Trainer is initialized with
  figures:
    tokens per train step: global_batch_size * seq_length
    sequence length: seq_length
    maximum context length: seq_length
- line: " size: "
  # A framework may pad the vocabulary, or count a tied table twice.
  tolerance: 0.15
  figures:
    total parameters: num_parameters + vision_parameters + mtp_parameters

# Paddle's fleet
- line: HybridParallelInfo
  figures: {mp_degree: mp_degree, pp_degree: pp_degree, dp_degree: dp_degree, sharding_degree: "sharding_degree if cp_degree == 1 else None"}

# The Trainers of Hugging Face and PaddleNLP
- figures:
    Instantaneous batch size per device: micro_batch_size
    "Total train batch size (w. parallel, distributed & accumulation)": global_batch_size
    '"num_hidden_layers"': num_layers
    '"hidden_size"': hidden_size
