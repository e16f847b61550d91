"""A stand-in for Ascend's `torch_npu`, importable under that name. See docs/npu.md."""

from collections.abc import Callable
from typing import NoReturn

import torch

from torch_ext import device as npu
from torch_ext.npu.formats import (
    Format,
    empty_with_format,
    get_npu_format,
    npu_format_cast,
    npu_format_cast_,
)

__all__ = [
    "Format",
    "empty_with_format",
    "get_npu_format",
    "npu",
    "npu_dtype_cast",
    "npu_format_cast",
    "npu_format_cast_",
]

# Ascend numbers its releases after the PyTorch that they fit.
__version__ = torch.__version__.partition("+")[0]

_ASCEND_ONLY = ("npu_", "_npu_", "fast_gelu", "one_", "copy_memory_", "scatter_update")


def npu_dtype_cast(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return tensor.to(dtype)


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if not name.startswith(_ASCEND_ONLY):
        raise AttributeError(f"torch_ext's stand-in for torch_npu has no attribute {name!r}")

    # Libraries import these operators long before they know whether they need them.
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(
            f"torch_npu.{name} is an Ascend-only operator. "
            "torch_ext's stand-in runs PyTorch's own operators only."
        )

    return refuse
