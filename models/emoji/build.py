"""Builds the emoji model, and measures it. Run it as `./run emoji`."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from examples import make_examples
from keywords import FOLDER, Terms, bare, look_up, read_terms

MODEL = FOLDER / "emoji.safetensors"
SIZES = ["--ngrams-only", "--rows", "16384", "--ngram-width", "64", "--hidden", "256"]


def fusegrad(*arguments: str | Path) -> Any:
    command = FOLDER.parent.parent / "build/bin/fusegrad"
    return json.loads(subprocess.check_output([command, *arguments, "--json"]))


def read_held_out() -> list[dict[str, str]]:
    with (FOLDER / "held_out.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def train(terms: Terms) -> None:
    unseen = {row["phrase"] for row in read_held_out()}
    with tempfile.TemporaryDirectory() as folder:
        table, trained = Path(folder, "examples.csv"), Path(folder, "trained")
        with table.open("w", encoding="utf-8", newline="") as file:
            examples = [example for example in make_examples(terms) if example[0] not in unseen]
            csv.writer(file).writerows([("text", "emoji"), *examples])
        run = ["--steps", "12000", "--batch", "256", "--device", "cpu"]
        fusegrad(
            "train",
            "classifier",
            table,
            "--label",
            "emoji",
            "--out",
            trained,
            *SIZES,
            *run,
            *sys.argv[1:],
        )
        fusegrad("export", trained, "--out", MODEL, "--bits", "4", "--force")


def measure(terms: Terms) -> None:
    rows = read_held_out()
    answers = fusegrad(
        "predict", MODEL, "--top", "5", "--file", FOLDER / "held_out.tsv", "--text", "phrase"
    )
    ours = [[choice["label"] for choice in choices] for choices in answers["predictions"]]
    plain = [look_up(terms, row["phrase"]) for row in rows]
    print(f"{MODEL.stat().st_size:,} bytes\n")
    print("| phrases | count | top-1 | top-5 | look-up, top-1 | look-up, top-5 |")
    print("| --- " * 6 + "|")
    for kind in [*dict.fromkeys(row["kind"] for row in rows), "all"]:
        chosen = [i for i, row in enumerate(rows) if kind in (row["kind"], "all")]
        shares = [
            sum(
                any(
                    bare(emoji) in bare(rows[i]["fitting emoji"]).split()
                    for emoji in found[i][:top]
                )
                for i in chosen
            )
            / len(chosen)
            for found in (ours, plain)
            for top in (1, 5)
        ]
        print(f"| {kind} | {len(chosen)} |", " | ".join(f"{share:.0%}" for share in shares), "|")


if __name__ == "__main__":
    all_terms = read_terms()
    train(all_terms)
    measure(all_terms)
