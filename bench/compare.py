"""Times fusegrad beside its peers. Run it as `./run bench`."""

import argparse
import json
import subprocess

from compare_steps import compare_steps
from contenders import FUSEGRAD, Setting


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("what", nargs="?", choices=["cpu", "webgpu", "ops"], help="by default, all")
    parser.add_argument("names", nargs="*", help="only these workloads or ops")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement of a step")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender takes")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument("--compiled", action="store_true", help="also time torch.compile")
    options = vars(parser.parse_args())
    what, names = options.pop("what"), options.pop("names")

    automatic = json.loads(subprocess.check_output([FUSEGRAD, "devices", "--json"]))["auto"]
    if not what and automatic == "cpu":
        print("There is no GPU, so WebGPU is not timed.")
    for part in [what] if what else dict.fromkeys(["cpu", automatic, "ops"]):
        if part == "ops":
            from compare_ops import compare_ops  # only this loads PyTorch into this process

            compare_ops(names)
        else:
            compare_steps(names, Setting(part, **options))


if __name__ == "__main__":
    main()
