"""Times generation beside `transformers`, BPE beside `tokenizers`, and the way to a given loss."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, AutoTokenizer

from contenders import BENCH, fusegrad, medians, seconds_of


def time_generation(
    name: str, ours: str, theirs: str, tokens: int, batch: int, rounds: int
) -> None:
    model = AutoModelForCausalLM.from_pretrained(theirs, dtype=torch.float32)
    prompt = AutoTokenizer.from_pretrained(theirs)(["The "] * batch, return_tensors="pt")
    options = ["--prompt", "The ", "--tokens", tokens, "--temperature", 0, "--samples", batch]

    def write(count: int) -> None:
        model.generate(**prompt, max_new_tokens=count, do_sample=False, eos_token_id=None)

    rate, peer = medians(
        rounds,
        lambda: fusegrad("generate", ours, *options, "--ignore-end", "--device", "cpu")[
            "tokens_per_second"
        ],
        lambda: (
            batch
            * (tokens - 2)
            / (-seconds_of(lambda: write(2)) + seconds_of(lambda: write(tokens)))
        ),
    )
    gigabytes = 4e-9 * sum(p.numel() for key, p in model.named_parameters() if "wpe" not in key)
    speeds = f"{rate:,.0f} | {peer:,.0f} | {rate / peer:.2f}x | {rate / batch * gigabytes:.0f}"
    print(f"| {name} | {batch} | {speeds} |")


def compare_generation(names: list[str], rounds: int) -> None:
    floats = torch.ones(1 << 27)
    (reading,) = medians(9, lambda: seconds_of(floats.sum))
    print(f"\nPyTorch sums 512 MiB at {floats.nbytes / reading / 1e9:.0f} GB/s.\n")
    print(
        "| model | batch | tokens/s | transformers | ratio | GB/s of weights |\n"
        + "| --- " * 6
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        tiny, exported = f"{folder}/tiny", f"{folder}/exported"
        for recipe in [] if names else ["modern", "classic"]:
            options = ["--recipe", recipe, "--steps", 20, "--force"]
            fusegrad("train", "gpt", BENCH.parent / "README.md", "--out", tiny, *options)
            fusegrad("export", tiny, "--out", exported, "--format", "huggingface", "--force")
            time_generation(f"tiny, {recipe}", tiny, exported, 60, 1, rounds)
    for name in names or ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]:
        for batch in (1, 8):
            time_generation(name, f"hf:{name}", name, 100, batch, rounds)


def compare_tokenizers(path: Path, rounds: int) -> None:
    text = path.read_text()
    lines = text.splitlines(keepends=True)
    # Pieces of many lines are the peer's fastest way: each core takes its own.
    pieces = ["".join(lines[first : first + 200]) for first in range(0, len(lines), 200)]
    print(
        f"\n| {len(text.encode()) / 1e6:.1f} MB | fusegrad | tokenizers | ratio |\n"
        + "| --- " * 4
        + "|"
    )

    def train(size: int) -> None:
        peer = Tokenizer(models.BPE())
        peer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=size, initial_alphabet=alphabet, show_progress=False
        )
        peer.train_from_iterator(pieces, trainer)

    def report(what: str, ours: Callable[[], float], theirs: Callable[[], object]) -> None:
        own, peer = medians(rounds, ours, lambda: seconds_of(theirs))
        print(f"| {what} | {own:.3f} s | {peer:.3f} s | {peer / own:.1f}x |")

    def report_training(size: int) -> None:
        with tempfile.NamedTemporaryFile(suffix=".json") as out:
            command = ["train", "tokenizer", path, "--vocab", size, "--out", out.name, "--force"]
            report(
                f"train {size:,} tokens", lambda: fusegrad(*command)["seconds"], lambda: train(size)
            )

    report_training(1024)
    report_training(16384)
    gpt2 = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    peer = Tokenizer.from_file(gpt2)
    report(
        "encode with GPT-2's",
        lambda: fusegrad("tokenize", gpt2, "--file", path, "--count")["seconds"],
        lambda: peer.encode_batch_fast(pieces),
    )


def compare_quality(path: Path) -> None:
    command = [sys.executable, str(BENCH / "torch_step.py"), "gpt-tiny", "--seconds", "10"]
    classic = 2 * json.loads(subprocess.check_output(command))["ms_per_step"]
    print(f"\nPyTorch's 2,000 classic steps take {classic:.1f} s.\n")
    print(
        "| share of that | seconds | steps | validation loss, seeds 0 to 2 |\n" + "| --- " * 4 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for share in (4, 8, 16):
            options = [
                "--out",
                f"{folder}/model",
                "--force",
                "--seconds",
                classic / share,
                "--device",
                "cpu",
            ]
            runs = [fusegrad("train", "gpt", path, *options, "--seed", seed) for seed in range(3)]
            print(
                f"| 1/{share} | {max(run['seconds'] for run in runs):.1f} |",
                ", ".join(str(run["steps"]) for run in runs),
                "|",
                ", ".join(f"{run['val_loss']:.3f}" for run in runs),
                "|",
            )
