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


def _advice(running: str, built: list[str]) -> str:
    install = f"    {sys.executable} -m pip install"
    if not built:
        return (
            f"The torch_ext in {Path(__file__).parents[1]} has not been built. Leave that folder "
            f"to use an installed one, or run this in it:\n{install} --editable ."
        )
    return (
        f"torch_ext was built for PyTorch {' and '.join(built)}, and this is PyTorch {running}. "
        f"To build it again, run this in its source folder:\n{install} .\n"
        f"Or go back to that PyTorch:\n{install} 'torch=={built[-1]}.*'"
    )


def _load() -> ModuleType:
    running = ".".join(torch.__version__.split(".")[:2])
    built = {
        module.name.removeprefix(_PREFIX).replace("_", "."): module.name
        for module in pkgutil.iter_modules([str(Path(__file__).parent)])
        if module.name.startswith(_PREFIX)
    }
    if running not in built:
        raise ImportError(_advice(running, list(built)))
    return importlib.import_module(f"{__package__}.{built[running]}")


if TYPE_CHECKING:
    from torch_ext import _C as C
else:
    C = _load()
