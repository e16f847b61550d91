"""The ways in which users name a device."""

from typing import TypeAlias

import torch

from torch_ext._native import C

DeviceLike: TypeAlias = torch.device | str | int | None

CURRENT = -1


def index_of(device: DeviceLike) -> int:
    """None, a negative index and a name without an index all mean the current device."""
    if isinstance(device, str | torch.device):
        parsed = torch.device(device)
        name = torch._C._get_privateuse1_backend_name()
        if parsed.type != name:
            raise ValueError(f"Expected a {name} device, but got: {device}")
        device = parsed.index
    return C.current_device() if device is None or device < 0 else device
