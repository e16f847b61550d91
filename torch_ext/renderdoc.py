"""RenderDoc captures: `torch_ext.capture` and `python -m torch_ext capture`."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from torch_ext._native import C
from torch_ext._program import parse_with_program, run_program


@contextmanager
def capture(path: str | os.PathLike[str]) -> Iterator[None]:
    """Write the block's device work to a RenderDoc file, even if the block raises.

    RenderDoc must attach before Vulkan starts. Either open the first capture before the first use
    of the device, or start Python with ENABLE_VULKAN_RENDERDOC_CAPTURE=1.
    """
    target = Path(path).absolute()
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. Name a file, such as run.rdc.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder {target.parent} does not exist.")
    # RenderDoc chooses the file's name itself. An older capture stays until this one is whole.
    with tempfile.TemporaryDirectory(prefix=".capture-", dir=target.parent) as folder:
        C.begin_capture(os.path.join(folder, "capture"))
        C.watch_scopes(True)
        try:
            yield
        finally:
            C.watch_scopes(False)
            os.replace(C.end_capture(), target)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torch_ext capture",
        description="Run a program, and write all of its device work to a RenderDoc file.",
    )
    parser.add_argument("-o", "--output", default="run.rdc", help="the file (default: run.rdc)")
    options = parse_with_program(parser, arguments)
    with ExitStack() as stack:
        try:
            stack.enter_context(capture(options.output))
        except (OSError, RuntimeError) as error:
            parser.exit(1, f"{error}\n")
        run_program(options)
    print(f"Wrote {options.output}. Open it with qrenderdoc.", file=sys.stderr)
    return 0
