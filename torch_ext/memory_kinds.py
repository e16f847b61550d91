"""Device tensors in memory that the host can see too. See docs/memory.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

import numpy as np
import torch

from torch_ext._names import DEVICE_NAME
from torch_ext._native import C

Kind: TypeAlias = Literal["device", "shared", "host"]


def memory_kind(tensor: torch.Tensor) -> Kind:
    return C.memory_of(tensor).name


@contextmanager
def use_memory(kind: Kind) -> Iterator[None]:
    """Put all device tensors that this thread makes in the block into one kind of memory."""
    if kind not in C.Memory.__members__:
        raise ValueError(f"The kinds of memory are 'device', 'shared' and 'host', not {kind!r}.")
    previous = C.choose_memory(C.Memory.__members__[kind])
    try:
        yield
    finally:
        C.choose_memory(previous)


def to_memory(tensor: torch.Tensor, kind: Kind) -> torch.Tensor:
    """Like `Tensor.to`: a copy, unless the tensor is on the device in that kind already."""
    with use_memory(kind):
        if tensor.device.type != DEVICE_NAME:
            return tensor.to(DEVICE_NAME)
        return tensor if memory_kind(tensor) == kind else tensor.clone()


def host_view(tensor: torch.Tensor) -> np.ndarray[Any, Any]:
    """Wait for the device, and give an array over the bytes of a shared or host tensor.

    Writes to either show in the other. After more device work, wait again before using the array.
    NumPy has no bfloat16: pass `tensor.view(torch.int16)`.
    """
    return C.host_view(tensor).numpy()
