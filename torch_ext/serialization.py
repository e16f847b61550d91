"""Lets checkpoints travel between processes in which the device has different names."""

import copyreg
import re
from collections.abc import Callable
from typing import Any

import torch
from torch.serialization import STORAGE, default_restore_location, register_package

from torch_ext._names import DEVICE_NAME

_AFTER_PYTORCHS_OWN = 100
# Every PyTorch parses this name, with or without this package, and after any rename.
_PERMANENT_NAME = "privateuseone"
_pytorchs_reduce: Callable[[torch.Tensor, int], Any] = torch.Tensor._reduce_ex_internal


def _is_requested(location: str) -> bool:
    """Whether the location comes from the caller's map_location, and not from the file."""
    requested = torch.serialization._serialization_tls.map_location
    return location in (requested.values() if isinstance(requested, dict) else [requested])


def _is_another_name(location: str) -> bool:
    if location.partition(":")[0] == _PERMANENT_NAME:
        return True
    try:
        torch.device(location)
    except RuntimeError:
        return re.fullmatch(r"\w+:\d+", location) is not None and not _is_requested(location)
    return False


def _restore(storage: STORAGE, location: str) -> STORAGE | None:
    if not _is_another_name(location):
        return None
    _, colon, index = location.partition(":")
    restored: STORAGE = default_restore_location(storage, DEVICE_NAME + colon + index)
    return restored


def _reduce_tensor(tensor: torch.Tensor, protocol: int) -> object:
    """Saves a sparse tensor as its members. PyTorch would save a CPU copy with the device's name,
    which no other name can load, and which the legacy format uploads before it has read it."""
    if tensor.layout in (torch.strided, torch.jagged) or tensor.device.type != DEVICE_NAME:
        return _pytorchs_reduce(tensor, protocol)
    rebuild, (layout, members) = _pytorchs_reduce(tensor.cpu(), protocol)
    return rebuild, (
        layout,
        tuple(x.to(tensor.device) if torch.is_tensor(x) else x for x in members),
    )


def _reduce_device(device: torch.device) -> tuple[type[torch.device], tuple[object, ...]]:
    name = _PERMANENT_NAME if device.type == DEVICE_NAME else device.type
    return torch.device, (name,) if device.index is None else (name, device.index)


def accept_other_device_names() -> None:
    register_package(_AFTER_PYTORCHS_OWN, lambda storage: None, _restore)
    copyreg.pickle(torch.device, _reduce_device)
    torch.Tensor._reduce_ex_internal = _reduce_tensor  # type: ignore[method-assign]
