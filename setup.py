"""Builds the extension module with CMake, against the PyTorch that this interpreter imports."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from torch.utils import cpp_extension

ROOT = Path(__file__).resolve().parent
# PyTorch's ABI changes with each minor version, so the module's name says which one it fits.
MODULE = "_C_" + "_".join(torch.__version__.split(".")[:2])


class CMakeBuild(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        prefixes = [os.environ.get("VULKAN_SDK"), sys.prefix]
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_PREFIX_PATH": ";".join(filter(None, prefixes)),
            "Python_EXECUTABLE": sys.executable,
            "TORCH_INCLUDE_DIRS": ";".join(cpp_extension.include_paths()),
            "TORCH_LIBRARY_DIRS": ";".join(cpp_extension.library_paths()),
            "MODULE_NAME": MODULE,
        }
        # The folder outlives pip's temporary one, which makes later builds incremental.
        folder = ROOT / "build" / f"{Path(sys.prefix).name.lstrip('.')}-{torch.__version__}"
        target = Path(self.get_ext_fullpath(extension.name)).parent
        jobs = os.environ.get("MAX_JOBS", str(os.cpu_count()))
        for arguments in (
            ["-S", ROOT, "-B", folder, *(f"-D{name}={value}" for name, value in settings.items())],
            ["--build", folder, "--parallel", jobs],
            ["--install", folder, "--prefix", target],
        ):
            subprocess.run(["cmake", *map(str, arguments)], check=True)


setup(
    ext_modules=[Extension(f"torch_ext.{MODULE}", sources=[])],
    cmdclass={"build_ext": CMakeBuild},
)
