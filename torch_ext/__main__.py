"""The command line: `python -m torch_ext [COMMAND] ...`."""

import argparse
import importlib
import sys

# Each module has `main(arguments) -> int`, and parses its own arguments.
COMMANDS = {
    "info": ("torch_ext.info", "list the devices and their capabilities (the default)"),
    "check": ("torch_ext.check", "compare a few operators with the CPU, and time them"),
    "capture": ("torch_ext.renderdoc", "write a program's device work to a RenderDoc file"),
    "profile": ("torch_ext.profiler", "time a program's operators and shaders"),
    "npu": ("torch_ext.npu.launch", "run a program or test written for Ascend"),
}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torch_ext",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"  {name:9}{purpose}" for name, (_, purpose) in COMMANDS.items()),
    )
    parser.add_argument("command", nargs="?", choices=COMMANDS, default="info")
    module, _ = COMMANDS[parser.parse_args(arguments[:1]).command]
    status: int = importlib.import_module(module).main(arguments[1:])
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
