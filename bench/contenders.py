"""The programs that time a workload: fusegrad, and each peer in each of its modes."""

import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workloads import classes_of, gpt_sizes

BENCH = Path(__file__).parent
FUSEGRAD = str(BENCH.parent / "build/bin/fusegrad")
TORCH_WITH_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}

Measurement = dict[str, Any]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """They take turns, so that a busy machine slows all alike."""
    turns = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


def fusegrad(*arguments: object, text: str | None = None) -> Measurement:
    """The JSON of one command, which reads `text` from its input."""
    command = [FUSEGRAD, *map(str, arguments), "--json"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    result: Measurement = json.loads(done.stdout)
    return result


@dataclass
class Setting:
    device: str
    seconds: float
    rounds: int
    threads: int | None = None
    avx2: bool = False
    compiled: bool = False


@dataclass
class Contender:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    def measure(self, workload: str) -> Measurement:
        """Raises RuntimeError if it fails, or its loss is not what random targets allow."""
        done = subprocess.run(
            self.command, env=os.environ | self.environment, capture_output=True, text=True
        )
        if done.returncode != 0 or not done.stdout.startswith("{"):
            lines = (done.stdout + done.stderr).splitlines()
            reason = next((line for line in lines if re.search("error|memory", line, re.I)), "")
            raise RuntimeError(f"{self.name} failed on {workload}: {reason[:200]}")
        result: Measurement = json.loads(done.stdout)
        chance = math.log(classes_of(workload))
        if result["loss"] is None or not chance / 2 < result["loss"] < chance + 1:
            raise RuntimeError(f"{self.name} has a loss of {result['loss']} on {workload}")
        return result


def in_node(library: str, mode: str, workload: str, setting: Setting) -> Contender:
    sizes = [] if workload == "mlp" else [str(size) for size in gpt_sizes(workload)]
    command = ["node", str(BENCH / "js/step.mjs"), library, mode, str(setting.seconds), *sizes]
    # Dawn looks for the Vulkan loader only where the system does.
    loaders = os.environ.get("LD_LIBRARY_PATH", str(BENCH.parent / ".pixi/envs/default/lib"))
    return Contender(f"{library}, Node {mode}", command, {"LD_LIBRARY_PATH": loaders})


def torch_modes(workload: str, setting: Setting) -> list[str]:
    if setting.device == "cuda":
        return ["graph_bf16"] + ["graph_tf32"] * (workload in ("mlp", "cnn"))
    return ["eager"] + ["channels_last"] * (workload == "cnn") + ["compiled"] * setting.compiled


def contenders(workload: str, setting: Setting) -> list[Contender]:
    """fusegrad comes first."""
    if setting.device == "wasm":
        return [in_node(each, "wasm", workload, setting) for each in ["fusegrad", "jax-js", "tfjs"]]
    options = [workload, "--seconds", str(setting.seconds)]
    options += ["--threads", str(setting.threads)] if setting.threads else []
    ours = [FUSEGRAD, "bench", *options, "--device", setting.device, "--json", "--profile"]
    found = [Contender("fusegrad", ours + ["--no-avx512"] * setting.avx2)]
    if setting.device != "webgpu":
        for mode in torch_modes(workload, setting):
            command = [sys.executable, str(BENCH / "torch_step.py"), *options, "--mode", mode]
            environment = TORCH_WITH_AVX2 if setting.avx2 else {}
            found.append(Contender(f"PyTorch, {mode}", command, environment))
    elif workload != "cnn":
        found.append(Contender("fusegrad, f16", [*ours, "--dtype", "f16"]))
        found.append(in_node("fusegrad", "webgpu", workload, setting))
        found += [
            in_node("nanogpt", mode, workload, setting)
            for mode in ["webgpu", "mixed"]
            if workload != "mlp"
        ]
        found.append(in_node("jax-js", "webgpu", workload, setting))
    return found
