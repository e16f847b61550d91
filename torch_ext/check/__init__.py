"""`python -m torch_ext check`: compares the device with the CPU, and times it."""

import argparse

from torch_ext import info
from torch_ext.check import full, quick


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m torch_ext check", description=__doc__)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--side", type=int, default=4096, help="of the square float32 inputs")
    kind.add_argument(
        "--full",
        nargs="*",
        metavar="GROUP",
        help=f"test every engine, for a bug report, or only some of: {', '.join(full.GROUPS)}",
    )
    options = parser.parse_args(arguments)
    if options.side < 2:
        parser.error("--side must be at least 2")
    if unknown := set(options.full or ()) - set(full.GROUPS):
        parser.error(f"{min(unknown)!r} is none of the groups: {', '.join(full.GROUPS)}")
    if not info.show():
        return 1
    passed = quick.run(options.side) if options.full is None else full.run(options.full)
    return 0 if passed else 1
