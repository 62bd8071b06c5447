"""fusegrad's ready-made models in PyTorch, with the same names for their parameters."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, time, width = x.shape
        q, k, v = self.qkv(x).view(batch, time, 3, self.heads, -1).transpose(1, 3).unbind(2)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(attended.transpose(1, 2).reshape(batch, time, width))


class TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.LayerNorm(width, bias=False) for _ in range(2))
        self.attention = SelfAttention(width, heads)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        attended = x + self.attention(self.norm1(x))
        return attended + self.down(functional.gelu(self.up(self.norm2(attended))))


class Gpt(nn.Module):
    def __init__(self, layers: int, heads: int, width: int, context: int, vocab: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocab, width)
        self.positions = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*[TransformerBlock(width, heads) for _ in range(layers)])
        self.norm = nn.LayerNorm(width, bias=False)
        for name, weight in self.named_parameters():
            if weight.dim() == 2:
                is_residual = name.endswith(("out.weight", "down.weight"))
                nn.init.normal_(weight, std=0.02 / (2 * layers) ** 0.5 if is_residual else 0.02)

    def forward(self, ids: Tensor) -> Tensor:
        hidden = self.norm(self.blocks(self.tokens(ids) + self.positions.weight))
        return hidden @ self.tokens.weight.T


class Mlp(nn.Module):
    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, width)
        self.out = nn.Linear(width, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(torch.relu(self.hidden(x)))


class Cnn(nn.Module):
    """The default for images of 28 x 28 in ten classes."""

    def __init__(self, channels_last: bool) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            [nn.Conv2d(1, 32, 3, padding=1), nn.Conv2d(32, 64, 3, padding=1)]
        )
        self.layers = nn.ModuleList([nn.Linear(7 * 7 * 64, 128), nn.Linear(128, 10)])
        self.dropout = nn.Dropout(0.3)
        if channels_last:
            self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        x = x.view(-1, 28, 28, 1).permute(0, 3, 1, 2)
        for convolution in self.convolutions:
            x = functional.max_pool2d(convolution(x), 2).relu()
        x = self.dropout(x.permute(0, 2, 3, 1).flatten(1))
        return self.layers[1](self.dropout(self.layers[0](x).relu()))


def class_loss(model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
    logits = model(inputs)
    return functional.cross_entropy(logits.view(-1, logits.shape[-1]), targets.view(-1))


def decay_groups(model: nn.Module) -> list[dict[str, object]]:
    """As in fusegrad, matrices decay, and biases and gains do not."""
    return [
        {"params": [p for p in model.parameters() if p.dim() >= 2]},
        {"params": [p for p in model.parameters() if p.dim() < 2], "weight_decay": 0.0},
    ]
