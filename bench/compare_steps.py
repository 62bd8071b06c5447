"""Times whole training steps in fusegrad and in its peers, in turn."""

import math
import re
import sys
from operator import itemgetter

from contenders import Measurement, Setting, contenders

UNTUNED = ["gpt:3,3,96,100,7,65", "gpt:2,5,160,48,19,300"]
WORKLOADS = {
    "cpu": ["mlp", "cnn", "gpt-tiny", *UNTUNED, "gpt:6,6,384,256,4,65"],
    "webgpu": ["mlp", "cnn", "gpt-tiny", *UNTUNED, "gpt-small"],
    "cuda": ["mlp", "cnn", "gpt-tiny", *UNTUNED, "gpt:5,5,320,200,37,5003", "gpt-small", "gpt2"],
    "wasm": ["mlp", "gpt-tiny", *UNTUNED],
}


def measure(workload: str, setting: Setting) -> dict[str, Measurement]:
    """Each contender's best turn, since other load only slows. A peer that fails is left out."""
    entrants = contenders(workload, setting)
    rounds: dict[str, list[Measurement]] = {entrant.name: [] for entrant in entrants}
    for _ in range(setting.rounds):
        for entrant in [each for each in entrants if each.name in rounds]:
            try:
                rounds[entrant.name].append(entrant.measure(workload))
            except RuntimeError as failure:
                if entrant is entrants[0]:
                    raise
                print(failure, file=sys.stderr)
                del rounds[entrant.name]
    return {
        name: min(results, key=itemgetter("ms_per_step"))
        | {"first_step_s": results[0].get("first_step_s")}  # the coldest
        for name, results in rounds.items()
    }


def best_matmul_rate(result: Measurement) -> float:
    """In FLOP a second, among the kernels of a profile."""
    rates = [0.0]
    for group in result.get("profile", []):
        if sizes := re.fullmatch(r"matmul (\d+)x(\d+)x(\d+)[^+]*", group["kernel"]):
            flops = 2 * math.prod(map(int, sizes.groups())) * group["launches"]
            rates.append(flops / group["microseconds"] * 1e6)
    return max(rates)


def compare_steps(workloads: list[str], setting: Setting) -> None:
    results = {each: measure(each, setting) for each in workloads or WORKLOADS[setting.device]}
    own = [next(iter(by_name.values())) for by_name in results.values()]
    rate = max(map(best_matmul_rate, own))
    floor = f"; the floor is at {rate / 1e9:,.0f} GFLOP/s, the best matmul seen" if rate else ""
    print(f"\n{own[0].get('hardware', setting.device)}{floor}")
    print(f"{'':46}{'ms':>9}{'ratio':>8}{'floor':>7}{'MB':>8}{'first, s':>10}{'loss':>7}")
    for ours, (workload, by_name) in zip(own, results.items(), strict=True):
        for name, result in by_name.items():
            ms = result["ms_per_step"]
            share = f"{ours['flops'] / rate * 1e3 / ms:.0%}" if rate else ""
            memory = f"{result['peak_bytes'] / 1e6:.0f}" if "peak_bytes" in result else ""
            first = f"{result['first_step_s']:.2f}" if result["first_step_s"] else ""
            print(
                f"{workload if result is ours else '':23}{name:23}{ms:9.3f}"
                f"{ms / ours['ms_per_step']:7.2f}x{share:>7}{memory:>8}{first:>10}"
                f"{result['loss']:7.2f}",
                flush=True,
            )
