"""Runs clang-tidy with the flags of a build. Usage: tidy.py BUILD_FOLDER SOURCE..."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r" -Winvalid-pch| -Wno-(maybe|stringop)-[a-z]*")


def precompile(entry: dict[str, str]) -> None:
    """Clang cannot read GCC's precompiled header, and prefers one of its own beside it."""
    words = shlex.split(entry["command"])
    compiled = Path(words[words.index("-include") + 1] + ".pch")
    words[words.index("-o") + 1] = str(compiled)
    words.insert(words.index("-include"), "-Xclang")
    words.insert(words.index("-include") + 1, "-Xclang")
    # Like clang-tidy, take the standard library of the build's compiler.
    toolchain = ["--no-default-config", "-ccc-install-dir", str(Path(words[0]).parent)]
    subprocess.run(["clang", *toolchain, "-fpch-instantiate-templates", *words[1:]], check=True)


def main(build: Path, sources: list[str]) -> int:
    commands = GCC_ONLY.sub("", (build / "compile_commands.json").read_text())
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(commands)
    headers = [entry for entry in json.loads(commands) if "c++-header" in entry["command"]]
    runs = [["clang-tidy", "--quiet", "-p", str(folder), source] for source in sources]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(precompile, headers))
        return int(any(list(pool.map(subprocess.call, runs))))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
