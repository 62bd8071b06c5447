"""The op cases of tests/harness/op_cases.cpp, as PyTorch sees them."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

Sizes = tuple[int, int, int]
PROGRAM = Path(__file__).parent.parent / "build/bin/op_bench"


@dataclass
class Case:
    op: Callable[..., Tensor]
    inputs: list[Tensor]
    weights: Tensor  # of the result's shape, for gradients
    is_random: bool


def rotary(x: Tensor, halves: bool, offset: Tensor | int) -> Tensor:
    """By complex multiplication, with frequencies rounded to f32."""
    time, size = x.shape[-2:]
    frequencies = (10000 ** (-torch.arange(0, size, 2).double() / size)).float().to(x.dtype)
    turns = torch.exp(1j * ((torch.arange(time)[:, None] + offset) * frequencies))
    if not halves:
        pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * turns).flatten(-2)
    turned = torch.complex(*x.chunk(2, -1)) * turns
    return torch.cat((turned.real, turned.imag), -1)


class OpCases:
    """A conversation with op_bench."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            PROGRAM, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, *words: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def load(self, name: str, sizes: Sizes, real: torch.dtype) -> Case:
        """With floats of the type `real`."""
        with tempfile.NamedTemporaryFile() as file:
            about = self.ask("save", name, *sizes, file.name)
            stored = safetensors.torch.load_file(file.name)
        types = {"f32": real, "i32": torch.int64, "boolean": torch.bool}
        *inputs, weights = (
            stored[str(i)].to(types[kind], copy=True) for i, kind in enumerate(about["types"])
        )
        names = dict(zip("BMN", sizes, strict=True)) | {
            "torch": torch,
            "F": torch.nn.functional,
            "sdpa": torch.nn.functional.scaled_dot_product_attention,
            "real": real,
            "rotary": rotary,
        }
        op = eval(f"lambda a, b=None, c=None: {about['expression']}", names)
        return Case(op, inputs, weights, about["is_random"])
