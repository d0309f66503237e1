"""The built-in trainer's model in plain PyTorch, as a reference for its results and its speed.

twin.py compare JOB.json    trains in fp64 on the given weights and text; prints losses and first gradients
twin.py time JOB.json       trains in fp32, eagerly, on random weights; prints the median seconds of a step
"""

import json
import statistics
import sys
import time

import torch
import torch.nn.functional as F


def rounded_to_8_bits(x):
    step = x.detach().abs().amax(-1, keepdim=True) / 127
    return x + (torch.round(x / step) * step - x).detach()


class Twin:
    def __init__(self, job, weights):
        self.job = job
        self.weights = weights
        self.is_gpt = job["block"] == "gpt"
        self.head_size = job["hidden"] // job["heads"]
        half = self.head_size // 2
        angles = torch.outer(torch.arange(job["sequence"]), 10000 ** (-torch.arange(half, dtype=torch.float64) / half))
        dtype = weights["embedding.table"].dtype
        self.cos, self.sin = angles.cos().to(dtype), angles.sin().to(dtype)

    def vector(self, name):
        return self.weights[name][0] if name in self.weights else None

    def linear(self, x, name, weight=None):
        weight = self.weights[f"{name}.weight"] if weight is None else weight
        if self.job["quantize"]:
            x, weight = rounded_to_8_bits(x), rounded_to_8_bits(weight)
        return F.linear(x, weight, self.vector(f"{name}.bias"))

    def norm(self, x, name):
        if self.is_gpt:
            return F.layer_norm(x, x.shape[-1:], self.vector(f"{name}.gain"), self.vector(f"{name}.bias"), 1e-5)
        return F.rms_norm(x, x.shape[-1:], self.vector(f"{name}.gain"), 1e-5)

    def rotate(self, x):
        first, second = x.chunk(2, -1)
        return torch.cat([first * self.cos - second * self.sin, second * self.cos + first * self.sin], -1)

    def attention(self, x, layer):
        groups = self.linear(x, f"{layer}.qkv").unflatten(-1, (self.job["kv_heads"], -1, self.head_size))
        parts = groups.split([groups.shape[-2] - 2, 1, 1], -2)
        q, k, v = (part.flatten(2, 3).transpose(1, 2) for part in parts)
        if not self.is_gpt:
            q, k = self.rotate(q), self.rotate(k)
        context = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=q.shape != k.shape)
        return self.linear(context.transpose(1, 2).flatten(2), f"{layer}.projection")

    def activate(self, up):
        if self.is_gpt:
            return F.gelu(up, approximate="tanh")
        # Only the comparison needs the trainer's alternating columns. Halves are what PyTorch is quick at.
        gate, value = up.unflatten(-1, (-1, 2)).unbind(-1) if up.dtype == torch.float64 else up.chunk(2, -1)
        return F.silu(gate) * value

    def loss(self, text):
        x = F.embedding(text[:, :-1], self.weights["embedding.table"])
        if self.is_gpt:
            x = x + self.weights["embedding.positions"]
        for number in range(1, self.job["layers"] + 1):
            layer = f"layer{number}"
            x = x + self.attention(self.norm(x, f"{layer}.attention_norm"), layer)
            x = x + self.linear(
                self.activate(self.linear(self.norm(x, f"{layer}.mlp_norm"), f"{layer}.up")), f"{layer}.down"
            )
        head = self.weights.get("head.weight", self.weights["embedding.table"])
        return F.cross_entropy(
            self.linear(self.norm(x, "head.norm"), "head", head).flatten(0, 1), text[:, 1:].flatten()
        )


def train(job, weights):
    """Yields each step's loss at the moment when the gradients are complete and not yet clipped."""
    twin = Twin(job, weights)
    parameters = [weight.requires_grad_() for weight in weights.values()]
    optimizer = torch.optim.AdamW(parameters, lr=job["learning_rate"], betas=(0.9, 0.95), weight_decay=0.01, fused=True)
    for text in job["text"]:
        optimizer.zero_grad()
        loss = twin.loss(torch.tensor(text))
        loss.backward()
        yield loss.item()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()


def compare(job):
    weights = {
        name: torch.tensor(job["weights"][name], dtype=torch.float64).view(shape)
        for name, shape in job["shapes"].items()
    }
    result = {"losses": []}
    for loss in train(job, weights):
        result["losses"].append(loss)
        result.setdefault("gradients", {name: weight.grad.flatten().tolist() for name, weight in weights.items()})
    return result


def median_step_seconds(job):
    torch.set_num_threads(job["threads"])
    weights = {name: torch.randn(shape) * 0.02 + name.endswith("gain") for name, shape in job["shapes"].items()}
    moments = [time.perf_counter() for _ in train(job, weights)]
    return statistics.median(later - earlier for earlier, later in zip(moments[1:], moments[2:], strict=False))


if __name__ == "__main__":
    with open(sys.argv[2]) as file:
        print(json.dumps({"compare": compare, "time": median_step_seconds}[sys.argv[1]](json.load(file))))
