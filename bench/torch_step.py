"""Times one of `fusegrad bench`'s workloads in PyTorch, and prints one JSON object."""

import argparse
import json
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from torch_models import Cnn, Gpt, Mlp, class_loss
from workloads import gpt_sizes

BATCHES = 256
ROUND_STEPS = 10
MODES = ["eager", "channels_last", "compiled", "graph_bf16", "graph_tf32"]

Step = Callable[[Tensor, Tensor], Tensor]


def make_workload(name: str, channels_last: bool) -> tuple[nn.Module, list[tuple[Tensor, Tensor]]]:
    if name in ("mlp", "cnn"):
        model = Mlp(784, 256, 10) if name == "mlp" else Cnn(channels_last)
        return model, [(torch.rand(128, 784), torch.randint(10, (128,))) for _ in range(BATCHES)]
    layers, heads, width, context, batch, vocab = gpt_sizes(name)
    ids = torch.randint(vocab, (BATCHES, 2, batch, context))
    return Gpt(layers, heads, width, context, vocab), [(x, y) for x, y in ids]


def as_graph(step: Step, example: tuple[Tensor, Tensor]) -> Step:
    """A step that copies its batch to the card, and replays one CUDA graph."""
    x, y = (each.cuda() for each in example)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):  # compiling and allocating cannot be captured
            step(x, y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        loss = step(x, y)

    def replay(inputs: Tensor, targets: Tensor) -> Tensor:
        x.copy_(inputs, non_blocking=True)
        y.copy_(targets, non_blocking=True)
        graph.replay()
        return loss

    return replay


def make_step(model: nn.Module, mode: str) -> Step:
    on_card = mode.startswith("graph")
    model.to("cuda" if on_card else "cpu")
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True, capturable=on_card)
    loss_of = torch.compile(class_loss) if on_card or mode == "compiled" else class_loss

    def step(inputs: Tensor, targets: Tensor) -> Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, mode == "graph_bf16", cache_enabled=False):
            loss = loss_of(model, inputs, targets)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        return loss.detach()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--mode", choices=MODES, default="eager")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = True
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    on_card = arguments.mode.startswith("graph")
    model, batches = make_workload(arguments.workload, on_card or arguments.mode == "channels_last")
    step = make_step(model, arguments.mode)
    if on_card:
        batches = [(x.pin_memory(), y.pin_memory()) for x, y in batches]
        step = as_graph(step, batches[0])

    step(*batches[0]).item()
    rounds: list[float] = []
    while len(rounds) < 3 or sum(rounds) < arguments.seconds:
        start = time.perf_counter()
        first = len(rounds) * ROUND_STEPS + 1
        loss = [step(*batches[(first + i) % BATCHES]) for i in range(ROUND_STEPS)][-1].item()
        rounds.append(time.perf_counter() - start)
    result = {"ms_per_step": statistics.median(rounds) / ROUND_STEPS * 1e3, "loss": loss}
    print(
        json.dumps(result | ({"peak_bytes": torch.cuda.max_memory_allocated()} if on_card else {}))
    )


if __name__ == "__main__":
    main()
