"""Times every op beside PyTorch's on the CPU, at a small and a large size."""

import statistics
import time

import torch

from op_cases import Case, OpCases

SIZES = {"small": (2, 16, 32), "large": (8, 256, 512)}
SECONDS = 0.03
PAUSE = 0.01  # lets the other side's threads stop spinning


def time_in_torch(case: Case) -> float:
    """As op_bench does: the median of ten rounds."""
    case.op(*case.inputs)
    rounds = []
    for _ in range(10):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < SECONDS / 10:
            case.op(*case.inputs)
            calls += 1
        rounds.append(elapsed / calls)
    return statistics.median(rounds)


def compare_ops(only: list[str]) -> None:
    cases = OpCases()
    print(
        f"{'':34}" + "".join(f"{label + ', us':>12}{'PyTorch':>9}{'speed':>8}" for label in SIZES)
    )
    ratios: dict[str, float] = {}
    for name in only or cases.ask("names"):
        line = f"{name:34}"
        for label, sizes in SIZES.items():
            case = cases.load(name, sizes, torch.float32)
            ours, theirs = [], []
            for _ in range(4):
                time.sleep(PAUSE)
                ours.append(cases.ask("time", name, *sizes, SECONDS))
                time.sleep(PAUSE)
                theirs.append(time_in_torch(case))
            ratio = ratios[f"{name}, {label}"] = min(theirs) / min(ours)
            line += f"{min(ours) * 1e6:12.1f}{min(theirs) * 1e6:9.1f}{ratio:7.2f}x"
        print(line, flush=True)
    slowest = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"geometric mean {mean:.2f}x; slowest {ratios[slowest]:.2f}x ({slowest})")
