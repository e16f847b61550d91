"""`python -m torch_ext npu`: runs a program that was written for Ascend."""

import argparse
import os
import runpy
import sys
from pathlib import Path

from torch_ext import DEVICE_NAME

_STAND_IN_FOLDER = str(Path(__file__).with_name("path"))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torch_ext npu",
        usage="%(prog)s [-m] PROGRAM [ARGUMENT ...]",
        description='Run a program with the device named "npu" and a stand-in for torch_npu.',
    )
    parser.add_argument("-m", action="store_true", help="the program is a module, such as pytest")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="a file, and its arguments")
    options = parser.parse_args(arguments)
    if not options.program:
        parser.error("name a file to run, or a module after -m")
    program = options.program[0]
    if not options.m and not os.path.exists(program):
        parser.error(f"no such file: {program}")

    os.environ["TORCH_EXT_DEVICE_NAME"] = "npu"
    if DEVICE_NAME != "npu":
        # A process names its device once, and this one already has.
        os.execv(sys.executable, [sys.executable, "-m", "torch_ext", "npu", *arguments])
    paths = [_STAND_IN_FOLDER, os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    sys.path.append(_STAND_IN_FOLDER)  # Multiprocessing hands this list to its children.

    sys.argv = options.program
    if options.m:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(program).resolve().parent)
        runpy.run_path(program, run_name="__main__")
    return 0
