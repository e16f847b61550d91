"""Runs the user's program for a subcommand, as `python PROGRAM` or `python -m PROGRAM` would."""

import argparse
import runpy
import sys
from pathlib import Path


def parse_with_program(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """Parse the subcommand's own options, then the program with its arguments."""
    parser.add_argument("-m", action="store_true", help="the program is a module, such as pytest")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a file, and its arguments")
    options = parser.parse_args(arguments)
    if not options.program:
        parser.error("name a file to run, or a module after -m")
    if not options.m and not Path(options.program[0]).exists():
        parser.error(f"no such file: {options.program[0]}")
    return options


def run_program(options: argparse.Namespace) -> None:
    sys.argv = options.program
    if options.m:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
        runpy.run_path(sys.argv[0], run_name="__main__")
