"""Builds the extension module with CMake, against the PyTorch that the user has."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
OLDEST, NEWEST = "2.11", "2.16"
DESCRIBE_TORCH = """
import importlib.util, json
found = None
if importlib.util.find_spec("torch"):
    import torch.utils.cpp_extension as paths, torch
    found = torch.__version__, paths.include_paths(), paths.library_paths()
print(json.dumps(found))
"""


class Torch(NamedTuple):
    version: str
    includes: list[str]
    libraries: list[str]

    @property
    def series(self) -> str:
        """PyTorch's ABI changes with each of these."""
        return ".".join(self.version.split(".")[:2])


def find_torch() -> Torch | None:
    """pip isolates a build with environment variables, so `python -E` sees the user's packages."""
    for options in ([], ["-E"]):
        printed = subprocess.check_output([sys.executable, *options, "-c", DESCRIBE_TORCH])
        if found := json.loads(printed.splitlines()[-1]):
            return Torch(*found)
    return None


def numbers(series: str) -> list[int]:
    return [int(number) for number in series.split(".")]


class CMakeBuild(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        if TORCH is None or numbers(TORCH.series) < numbers(OLDEST):
            found = TORCH.version if TORCH else "none"
            sys.exit(f"torch_ext needs PyTorch {OLDEST} to {NEWEST}, and found {found}.")
        path = os.pathsep.join([os.environ["PATH"], sysconfig.get_path("scripts")])
        cmake, ninja = (shutil.which(tool, path=path) for tool in ("cmake", "ninja"))
        if not (cmake and ninja):
            sys.exit("torch_ext needs CMake and Ninja: pip install cmake ninja")
        prefixes = [os.environ.get("VULKAN_SDK"), sys.prefix]
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_MAKE_PROGRAM": ninja,
            "CMAKE_PREFIX_PATH": ";".join(filter(None, prefixes)),
            "Python_EXECUTABLE": sys.executable,
            "TORCH_INCLUDE_DIRS": ";".join(TORCH.includes),
            "TORCH_LIBRARY_DIRS": ";".join(TORCH.libraries),
            "MODULE_NAME": MODULE,
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        # The folder outlives pip's temporary one, which makes later builds incremental.
        folder = ROOT / "build" / f"{Path(sys.prefix).name.lstrip('.')}-{TORCH.version}"
        target = Path(self.get_ext_fullpath(extension.name)).parent
        jobs = os.environ.get("MAX_JOBS", str(os.cpu_count()))
        for arguments in (
            ["-S", ROOT, "-B", folder, "-G", "Ninja", *definitions],
            ["--build", folder, "--parallel", jobs],
            ["--install", folder, "--prefix", target],
        ):
            subprocess.run([cmake, *map(str, arguments)], check=True)


TORCH = find_torch()
# Without one, pip fetches the newest for the build, and runs this file again.
SERIES = TORCH.series if TORCH else NEWEST
REQUIREMENT = f"torch=={SERIES}.*"
MODULE = "_C_" + SERIES.replace(".", "_")

# A wheel takes all that is staged, so nothing may remain there from an earlier build.
with tempfile.TemporaryDirectory() as staging:
    setup(
        setup_requires=[] if TORCH else [REQUIREMENT],
        install_requires=[REQUIREMENT, "numpy"],
        ext_modules=[Extension(f"torch_ext.{MODULE}", sources=[])],
        cmdclass={"build_ext": CMakeBuild},
        options={"build": {"build_lib": staging}},
    )
