"""A PaddlePaddle script as the auto tuner's users write them: it reads a JSON file and flags, and logs `ips`."""

import argparse
import json
import time

import paddle
from paddle.distributed import fleet
from paddle.distributed.fleet.utils import recompute

WIDTH = 64

parser = argparse.ArgumentParser()
parser.add_argument("settings")
parser.add_argument("--dp_degree", type=int, required=True)
parser.add_argument("--max_steps", type=int, required=True)
arguments = parser.parse_args()
with open(arguments.settings) as file:
    settings = json.load(file)

strategy = fleet.DistributedStrategy()
strategy.hybrid_configs = {"dp_degree": arguments.dp_degree, "mp_degree": 1, "pp_degree": 1}
fleet.init(is_collective=True, strategy=strategy)


class Model(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.blocks = paddle.nn.LayerList([paddle.nn.Linear(WIDTH, WIDTH) for _ in range(4)])

    def forward(self, x):
        for index, block in enumerate(self.blocks):
            recomputes = settings["recompute"] and index > 0
            x = paddle.tanh(recompute(block, x, preserve_rng_state=False) if recomputes else block(x))
        return x


paddle.seed(1)
model = Model()
optimizer = paddle.optimizer.SGD(learning_rate=2.0, parameters=model.parameters())
ranks, rank = paddle.distributed.get_world_size(), paddle.distributed.get_rank()
passes = settings["gradient_accumulation_steps"]
batch = paddle.randn([ranks, passes, settings["per_device_train_batch_size"], WIDTH])

for step in range(arguments.max_steps):
    start = time.perf_counter()
    total = paddle.zeros([1])
    for samples in batch[rank]:
        loss = paddle.nn.functional.mse_loss(model(samples), samples) / (passes * ranks)
        loss.backward()
        total += loss.detach()
    for tensor in [total, *(parameter.grad for parameter in model.parameters())]:
        paddle.distributed.all_reduce(tensor)
    optimizer.step()
    optimizer.clear_grad()
    samples_per_second = batch.size / WIDTH / (time.perf_counter() - start)
    print(f"step {step}, loss: {total.item():.6f}, ips: {samples_per_second:.1f}")
