"""Writes the values from PyTorch that the tests compare with. Run it as `./run references`."""

import copy
import json
import math
from pathlib import Path
from unittest import mock

import duckdb
import torch
from make_text_references import write_text_references
from safetensors.torch import save_file
from torch import nn, optim

from op_cases import OpCases
from torch_models import Gpt, Mlp, class_loss, decay_groups

FOLDER = Path(__file__).parent
STEPS = 10


def digest(tensor):
    flat = tensor.detach().double().flatten()
    return float(f"{flat @ torch.arange(len(flat), dtype=torch.float64).cos():.13g}")


def write_ops():
    cases = OpCases()
    lines = []
    for name in cases.ask("names"):
        for sizes in cases.ask("sizes"):
            case = cases.load(name, sizes, torch.float64)
            if case.is_random:
                continue
            reals = [x.requires_grad_() for x in case.inputs if x.is_floating_point()]
            outputs = [case.op(*case.inputs)]
            if outputs[0].is_floating_point() and reals:
                total = (outputs[0] * case.weights).sum()
                total = total + 0 * sum(x.sum() for x in reals)  # some results use no input
                outputs += torch.autograd.grad(total, reals)
            entry = {"shape": list(outputs[0].shape), "digests": [digest(x) for x in outputs]}
            lines.append(f'"{name} {"x".join(map(str, sizes))}": {json.dumps(entry)}')
    (FOLDER / "ops.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def weights_of(model, prefix):
    return {prefix + name: p.detach().float().clone() for name, p in model.named_parameters()}


def train(model, optimizers, inputs, targets, schedule=None, adjust=None, accumulate=1):
    """The losses of ten steps in float64. `adjust` may change the gradients."""
    schedules = [schedule(each) for each in optimizers if schedule]
    losses = []
    for step in range(STEPS):
        loss = class_loss(model, inputs[step], targets[step])
        losses.append(loss.item())
        (loss / accumulate).backward()
        if (step + 1) % accumulate == 0:
            if adjust:
                adjust([p for p in model.parameters() if p.requires_grad])
            for each in optimizers + schedules:
                each.step()
            model.zero_grad()
    return torch.tensor(losses)


def clip_to(norm):
    return lambda parameters: nn.utils.clip_grad_norm_(parameters, norm)


def by_function(factor):
    return lambda optimizer: optim.lr_scheduler.LambdaLR(optimizer, factor)


def write_gpt_steps():
    torch.manual_seed(0)
    model = Gpt(layers=2, heads=2, width=12, context=9, vocab=17).double()
    text = (torch.arange(10) + torch.randint(17, (STEPS, 5, 1))) % 17
    inputs, targets = text[..., :-1].contiguous(), text[..., 1:].contiguous()
    tensors = weights_of(model, "first.") | {"inputs": inputs.int(), "targets": targets.int()}

    def warmup_then_cosine(step):
        return (step + 1) / 3 if step < 3 else 0.55 + 0.45 * math.cos(math.pi * (step - 3) / 7)

    adamw = torch.optim.AdamW(decay_groups(model), lr=0.01, betas=(0.9, 0.99), weight_decay=0.1)
    schedule = by_function(warmup_then_cosine)
    tensors["losses"] = train(model, [adamw], inputs, targets, schedule, clip_to(1))
    save_file(tensors | weights_of(model, "last."), FOLDER / "gpt_steps.safetensors")


class ManyLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Conv2d(2, 4, 3, padding=1)
        self.signal = nn.Conv1d(4, 3, 2, stride=2)
        self.rms = nn.RMSNorm(12, eps=1e-5)
        self.hidden = nn.Linear(12, 17)
        self.norm = nn.LayerNorm(17)
        self.out = nn.Linear(17, 3)

    def forward(self, x):
        pooled = nn.functional.max_pool2d(self.image(x).tanh(), 2).flatten(2)
        return self.out(self.norm(self.hidden(self.rms(self.signal(pooled).flatten(1))).tanh()))


def optimizer_run(name, model):
    """The optimisers and the options of one run in optimizers_test.cpp."""
    everything, schedules = decay_groups(model), optim.lr_scheduler

    def normalize(parameters):
        for parameter in parameters:
            parameter.grad /= parameter.grad.norm() + 1e-8

    match name:
        case "sgd":
            return [optim.SGD(everything, 0.05)], lambda o: schedules.StepLR(o, 3, 0.5)
        case "momentum":
            sgd = optim.SGD(everything, 0.02, 0.9, weight_decay=0.1)
            return [sgd], lambda o: schedules.MultiStepLR(o, [2, 7], 0.3)
        case "nesterov":
            sgd = optim.SGD(everything, 0.02, 0.8, nesterov=True)
            return [sgd], lambda o: schedules.LinearLR(o, 1, 0.2, 8)
        case "adam":
            adam = optim.Adam(everything, 0.01, weight_decay=0.1)
            return [adam], lambda o: schedules.CosineAnnealingLR(o, 10, 0.001)
        case "adamw":
            model.image.requires_grad_(False)
            return [optim.AdamW(everything, 0.01, weight_decay=0.5)], None, clip_to(0.5)
        case "muon":
            hidden, out = model.hidden.weight, model.out.weight
            rest = [p for p in model.parameters() if p is not hidden and p is not out]
            muons = [optim.Muon([hidden], 0.02), optim.Muon([out], 0.02, nesterov=False)]
            return [*muons, optim.SGD(rest, 0.01)], None
        case "accumulated":
            return [optim.Adam(everything, 0.01)], None, None, 2
        case "normalized":
            return [optim.SGD(everything, 0.02)], None, normalize
        case "adagrad":
            adagrad = optim.Adagrad(everything, 0.02, eps=1e-3)
            return [adagrad], by_function(lambda step: (step + 1) ** -0.5)


def write_optimizer_steps():
    torch.manual_seed(0)
    first = ManyLayers().double()
    inputs, targets = torch.randn(STEPS, 5, 2, 6, 7), torch.randint(3, (STEPS, 5))
    tensors = weights_of(first, "first.") | {"inputs": inputs, "targets": targets.int()}
    names = ["sgd", "momentum", "nesterov", "adam", "adamw", "muon"]
    for name in [*names, "accumulated", "normalized", "adagrad"]:
        model = copy.deepcopy(first)
        optimizers, *options = optimizer_run(name, model)
        # PyTorch's Muon would round to bfloat16 for its iterations.
        with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
            losses = train(model, optimizers, inputs.double(), targets, *options)
        tensors |= {f"{name}.losses": losses} | weights_of(model, f"{name}.last.")
    save_file(tensors, FOLDER / "optimizer_steps.safetensors")


def write_parquet():
    for name, size in {"clean": "1.5", "missing": "NULL"}.items():
        rows = f"(0.25::FLOAT, 1, 'a rather long name'), ({size}, 2, 'b'), (-3, 3, 'b')"
        table = duckdb.sql(f"SELECT * FROM (VALUES {rows}) t(size, count, kind)")
        table.write_parquet(str(FOLDER / f"{name}.parquet"))
    chat = "[{'role': 'user', 'content': 'a \"b\"'}, {'role': 'assistant', 'content': 'c'}]"
    duckdb.sql(f"SELECT 1 AS id, {chat} AS messages").write_parquet(str(FOLDER / "chat.parquet"))


def write_half_precision():
    torch.manual_seed(0)
    weights = weights_of(Mlp(3, 4, 2), "")
    weights["out.bias"] = torch.tensor([3e-6, -65504.0])  # for f16: a denormal, and the largest
    for name, dtype in {"f16": torch.float16, "bf16": torch.bfloat16}.items():
        rounded = {key: value.to(dtype) for key, value in weights.items()}
        exact = json.dumps({key: value.flatten().tolist() for key, value in rounded.items()})
        save_file(rounded, FOLDER / f"mlp_{name}.safetensors", {"values": exact})


if __name__ == "__main__":
    write_ops()
    write_gpt_steps()
    write_optimizer_steps()
    write_half_precision()
    write_parquet()
    write_text_references()
