"""Trains and runs text classifiers beside fastText, on a folder with train.csv and test.csv."""

import csv
import random
import re
import subprocess
import tempfile
from pathlib import Path

from contenders import BENCH, FUSEGRAD, fusegrad, medians, seconds_of

FASTTEXT = BENCH.parent / ".pixi/envs/fasttext/bin/fasttext"
# Word pairs, character n-grams and a long run.
FASTTEXT_OPTIONS = (
    "-epoch 50 -lr 1.0 -wordNgrams 2 -minn 3 -maxn 4 -dim 64 -bucket 200000 -thread 1 -verbose 0"
)
REPEATS = 40


def read_rows(path: Path) -> list[tuple[str, str]]:
    with path.open(newline="") as file:
        return [(" ".join(text.split()), label) for text, label in list(csv.reader(file))[1:]]


def for_fasttext(text: str) -> str:
    """It wants its text in lower case, with the signs apart."""
    return re.sub(r"([^\w\s'])", r" \1 ", text.lower())


def run_quietly(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def report(name: str, accuracy: str, training: float, rate: float, size: int) -> None:
    print(f"| {name} | {accuracy} | {training:.1f} s | {rate:,.0f} | {size / 1e6:.2f} MB |")


def time_fasttext(data: Path, folder: Path, rounds: int) -> None:
    train, test = read_rows(data / "train.csv"), read_rows(data / "test.csv")
    random.Random(0).shuffle(train)
    for name, rows in {"train": train, "test": test, "many": test * REPEATS}.items():
        lines = (
            f"__label__{label} " * (name != "many") + for_fasttext(text) + "\n"
            for text, label in rows
        )
        (folder / name).write_text("".join(lines))
    options = ["-input", folder / "train", "-output", folder / "model", *FASTTEXT_OPTIONS.split()]
    training = seconds_of(lambda: run_quietly(FASTTEXT, "supervised", *map(str, options)))
    model = folder / "model.bin"
    accuracy = float(run_quietly(FASTTEXT, "test", model, folder / "test").split()[3])
    (seconds,) = medians(
        rounds,
        lambda: seconds_of(lambda: run_quietly(FASTTEXT, "predict-prob", model, folder / "many")),
    )
    report(
        "fastText, one core",
        f"{accuracy:.1%}",
        training,
        len(test) * REPEATS / seconds,
        model.stat().st_size,
    )


def time_fusegrad(name: str, options: list[str], data: Path, folder: Path, rounds: int) -> None:
    texts = [text + "\n" for text, _ in read_rows(data / "test.csv")] * REPEATS
    (folder / "lines").write_text("".join(texts))
    model, on_cpu = folder / "ours", ["--device", "cpu"]
    accuracies = []
    trainings = []
    for seed in range(rounds):
        run = ["--out", model, "--force", "--seed", str(seed), *options, *on_cpu]
        trainings.append(fusegrad("train", "classifier", data / "train.csv", *run)["seconds"])
        for bits in (32, 4, 8):
            size = fusegrad(
                "export", model, "--out", folder / str(bits), "--bits", bits, "--force"
            )["bytes"]
        accuracies.append(
            [
                fusegrad("eval", folder / bits, data / "test.csv", *on_cpu)["accuracy"]
                for bits in ("32", "8", "4")
            ]
        )

    predict = [FUSEGRAD, "predict", str(folder / "8")]
    many = [*predict, "--file", str(folder / "lines"), "--threads", "1", *on_cpu]
    (seconds,) = medians(rounds, lambda: seconds_of(lambda: run_quietly(*many)))
    each_bits = [
        ", ".join(f"{accuracy:.2%}" for accuracy in seeds)
        for seeds in zip(*accuracies, strict=True)
    ]
    report(name, each_bits[0], max(trainings), len(texts) / seconds, size)
    print(f"| with 8 bits | {each_bits[1]} |")
    print(f"| with 4 bits | {each_bits[2]} | | | {(folder / '4').stat().st_size / 1e6:.2f} MB |")
    (one,) = medians(21, lambda: seconds_of(lambda: run_quietly(*predict, texts[0])))
    print(f"| one `predict`, whole process | | {one * 1e3:.0f} ms |")


def compare_classifier(data: Path, rounds: int) -> None:
    print(
        "\n| | accuracy, by seed | training | texts a second, one core | size |\n"
        + "| --- " * 5
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        time_fasttext(data, Path(folder), rounds)
        time_fusegrad(
            "`--ngrams-only`, one core",
            ["--ngrams-only", "--threads", "1"],
            data,
            Path(folder),
            rounds,
        )
        time_fusegrad("default", [], data, Path(folder), rounds)
