"""Loads the extension module that fits the running PyTorch."""

import importlib
import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import torch

__all__ = ["C"]

_PREFIX = "_C_"


def _load() -> ModuleType:
    running = ".".join(torch.__version__.split(".")[:2])
    built = {
        module.name.removeprefix(_PREFIX).replace("_", "."): module.name
        for module in pkgutil.iter_modules([str(Path(__file__).parent)])
        if module.name.startswith(_PREFIX)
    }
    if running not in built:
        state = f"was built for PyTorch {' and '.join(built)}" if built else "has not been built"
        raise ImportError(
            f"torch_ext {state}, and this is PyTorch {running}. In its source folder, run:\n"
            f"    {sys.executable} -m pip install --no-build-isolation ."
        )
    return importlib.import_module(f"{__package__}.{built[running]}")


if TYPE_CHECKING:
    from torch_ext import _C as C
else:
    C = _load()
