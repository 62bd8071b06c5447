"""Times fusegrad beside its peers. Run it as `./run bench`."""

import argparse

from compare_ops import compare_ops
from compare_steps import WORKLOADS, compare_steps


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("what", nargs="?", choices=["steps", "ops"], help="by default, both")
    parser.add_argument("names", nargs="*", help="only these workloads or ops")
    arguments = parser.parse_args()
    if arguments.what != "ops":
        compare_steps(arguments.names or WORKLOADS)
    if arguments.what != "steps":
        compare_ops(arguments.names)


if __name__ == "__main__":
    main()
