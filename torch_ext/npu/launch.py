"""`python -m torch_ext npu`: runs a program that was written for Ascend."""

import argparse
import os
import sys
from pathlib import Path

from torch_ext import DEVICE_NAME
from torch_ext._program import parse_with_program, run_program

_STAND_IN_FOLDER = str(Path(__file__).with_name("path"))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torch_ext npu",
        usage="%(prog)s [-m] PROGRAM [ARGUMENT ...]",
        description='Run a program with the device named "npu" and a stand-in for torch_npu.',
    )
    options = parse_with_program(parser, arguments)
    os.environ["TORCH_EXT_DEVICE_NAME"] = "npu"
    if DEVICE_NAME != "npu":
        # A process names its device once, and this one already has.
        os.execv(sys.executable, [sys.executable, "-m", "torch_ext", "npu", *arguments])
    paths = [_STAND_IN_FOLDER, os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    sys.path.append(_STAND_IN_FOLDER)  # Multiprocessing hands this list to its children.
    run_program(options)
    return 0
