"""Draws docs/performance.svg from the tables of docs/performance.md."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parent.parent / "docs"
PANELS = {
    "CPU": "Two CPU cores, against PyTorch",
    "WebGPU": "H100, against WebGPU libraries",
    "CUDA": "H100, against compiled PyTorch",
}


def speedups_under(heading: str) -> dict[str, float]:
    """From the rows of that section that have a figure in bold."""
    section = (DOCS / "performance.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` .*\*\*([\d.]+)\D\*\*", section, re.MULTILINE)
    return {workload: float(ratio) for workload, ratio in rows}


def main() -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, panels = pyplot.subplots(1, len(PANELS), figsize=(13, 2.8), layout="constrained")
    for axes, (heading, title) in zip(panels, PANELS.items(), strict=True):
        ratios = speedups_under(heading)
        bars = axes.barh(list(ratios), list(ratios.values()), color="#2a6fb0")
        axes.bar_label(bars, fmt="%g\N{MULTIPLICATION SIGN}", padding=3)
        axes.axvline(1, color="#888", linewidth=1)
        axes.set(title=title, xticks=[1], xmargin=0.16)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
