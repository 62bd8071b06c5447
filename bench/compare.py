"""Times fusegrad beside its peers. Run it as `./run bench`."""

import argparse
from pathlib import Path

from compare_classifier import compare_classifier
from compare_steps import compare_steps
from contenders import Setting, fusegrad

STEPS = ["cpu", "webgpu", "cuda", "wasm"]
PARTS = [*STEPS, "ops", "generate", "models", "tokenizer", "quality", "classifier"]
DATA_OPTIONS = {"tokenizer": "text", "quality": "text", "classifier": "labelled"}


def run_part(part: str, names: list[str], data: Path, setting: Setting) -> None:
    if part == "classifier":
        return compare_classifier(data, setting.rounds)
    if part in STEPS:
        return compare_steps(names, setting)
    # Only the others load PyTorch into this process.
    from compare_models import compare_models
    from compare_ops import compare_ops
    from compare_text import compare_generation, compare_quality, compare_tokenizers

    match part:
        case "ops":
            compare_ops(names)
        case "generate":
            compare_generation(names, setting.rounds)
        case "models":
            compare_models(names)
        case "tokenizer":
            compare_tokenizers(data, setting.rounds)
        case "quality":
            compare_quality(data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("what", nargs="?", choices=PARTS, help="by default, all")
    parser.add_argument("names", nargs="*", help="only these workloads, ops or models")
    parser.add_argument("--text", type=Path, help="a text file, for tokenizer and quality")
    parser.add_argument("--labelled", type=Path, help="a folder with train.csv and test.csv")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement of a step")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender takes")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument("--compiled", action="store_true", help="also time torch.compile")
    options = vars(parser.parse_args())
    what, names = options.pop("what"), options.pop("names")
    paths = {option: options.pop(option) for option in ("text", "labelled")}

    for part in [what] if what else PARTS:
        option = DATA_OPTIONS.get(part, "text")
        if part in DATA_OPTIONS and not paths[option]:
            print(f"'{part}' needs --{option}.")
        elif part == "webgpu" and not what and fusegrad("devices")["auto"] == "cpu":
            print("There is no GPU, so WebGPU is not timed.")
        elif part == "cuda" and not what:
            print("'cuda' needs a PyTorch with CUDA: python bench/compare.py cuda")
        else:
            run_part(part, names, paths[option], Setting(part, **options))


if __name__ == "__main__":
    main()
