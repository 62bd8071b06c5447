"""The workloads of `fusegrad bench`, by name."""

PRESETS = {
    "gpt-tiny": "gpt:4,4,128,64,12,65",
    "gpt-small": "gpt:6,6,384,256,64,65",
    "gpt2": "gpt:12,12,768,1024,16,50304",
}


def gpt_sizes(name: str) -> list[int]:
    """Layers, heads, width, context, batch and vocabulary."""
    return [int(size) for size in PRESETS.get(name, name).removeprefix("gpt:").split(",")]


def classes_of(name: str) -> int:
    return 10 if name in ("mlp", "cnn") else gpt_sizes(name)[-1]
