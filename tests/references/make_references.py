"""Writes the values from PyTorch that the tests compare with. Run it as `./run references`."""

import json
import math
from pathlib import Path

import torch
from safetensors.torch import save_file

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


def train(model, optimizers, inputs, targets, factor=lambda step: 1, clip_norm=None):
    """The losses of ten steps in float64."""
    schedules = [torch.optim.lr_scheduler.LambdaLR(each, factor) for each in optimizers]
    losses = []
    for step in range(STEPS):
        model.zero_grad()
        loss = class_loss(model, inputs[step], targets[step])
        loss.backward()
        if clip_norm:
            torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
        for each in optimizers + schedules:
            each.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def write_gpt_steps():
    torch.manual_seed(0)
    model = Gpt(layers=2, heads=2, width=12, context=9, vocab=17).double()
    text = (torch.arange(10) + torch.randint(17, (STEPS, 5, 1))) % 17
    inputs, targets = text[..., :-1].contiguous(), text[..., 1:].contiguous()
    tensors = weights_of(model, "first.") | {"inputs": inputs.int(), "targets": targets.int()}

    def warmup_then_cosine(step):
        return (step + 1) / 3 if step < 3 else 0.55 + 0.45 * math.cos(math.pi * (step - 3) / 7)

    adamw = torch.optim.AdamW(decay_groups(model), lr=0.01, betas=(0.9, 0.99), weight_decay=0.1)
    tensors["losses"] = train(model, [adamw], inputs, targets, warmup_then_cosine, clip_norm=1)
    save_file(tensors | weights_of(model, "last."), FOLDER / "gpt_steps.safetensors")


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
    write_half_precision()
