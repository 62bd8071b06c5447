"""Times one of `fusegrad bench`'s workloads in PyTorch on the CPU, and prints one JSON object."""

import argparse
import json
import statistics
import time

import torch
from torch import Tensor, nn

from torch_models import Cnn, Gpt, Mlp, class_loss
from workloads import gpt_sizes

BATCHES = 256
ROUND_STEPS = 10


def make_workload(name: str, channels_last: bool) -> tuple[nn.Module, list[tuple[Tensor, Tensor]]]:
    if name in ("mlp", "cnn"):
        model = Mlp(784, 256, 10) if name == "mlp" else Cnn(channels_last)
        return model, [(torch.rand(128, 784), torch.randint(10, (128,))) for _ in range(BATCHES)]
    layers, heads, width, context, batch, vocab = gpt_sizes(name)
    ids = torch.randint(vocab, (BATCHES, 2, batch, context))
    return Gpt(layers, heads, width, context, vocab), [(x, y) for x, y in ids]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--mode", choices=["eager", "channels_last", "compiled"], default="eager")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    model, batches = make_workload(arguments.workload, arguments.mode == "channels_last")
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    loss_of = torch.compile(class_loss) if arguments.mode == "compiled" else class_loss

    def step(number: int) -> Tensor:
        loss = loss_of(model, *batches[number % BATCHES])
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        return loss

    step(0)
    rounds: list[float] = []
    while len(rounds) < 3 or sum(rounds) < arguments.seconds:
        start = time.perf_counter()
        for number in range(ROUND_STEPS):
            loss = step(len(rounds) * ROUND_STEPS + number + 1)
        rounds.append(time.perf_counter() - start)
    ms_per_step = statistics.median(rounds) / ROUND_STEPS * 1e3
    print(json.dumps({"ms_per_step": ms_per_step, "loss": loss.item()}))


if __name__ == "__main__":
    main()
