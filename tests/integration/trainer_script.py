"""A script of the Hugging Face Trainer as its users write them: a small Llama on made-up tokens."""

import torch
from accelerate import DistributedType, PartialState
from transformers import HfArgumentParser, LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

# Accelerate starts DeepSpeed only on an accelerator, although DeepSpeed itself runs on CPUs too.
PartialState._prepare_backend = lambda *_: ("gloo", DistributedType.MULTI_CPU)

(arguments,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
torch.manual_seed(0)
config = LlamaConfig(
    num_hidden_layers=2, hidden_size=32, intermediate_size=64, num_attention_heads=4, vocab_size=128, use_cache=False
)
samples = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(128, (256, 16))]
trainer = Trainer(LlamaForCausalLM(config), arguments, train_dataset=samples)
trainer.train(resume_from_checkpoint=arguments.resume_from_checkpoint)
engine = trainer.model_wrapped
batch = trainer.state.epoch * len(samples) / trainer.state.global_step
print(f"ran stage {engine.zero_optimization_stage():d}, mp {engine.autotp_size() or 1}, batch {batch:g}")
trainer.save_model()
