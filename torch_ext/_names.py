"""The device's name, and the ways in which users pick one device."""

import os
from typing import TypeAlias

import torch

from torch_ext._native import C

DeviceLike: TypeAlias = torch.device | str | int | None

DEVICE_NAME = os.environ.get("TORCH_EXT_DEVICE_NAME") or "privateuseone"
CURRENT = -1


def index_of(device: DeviceLike) -> int:
    """None, a negative index and a name without an index all mean the current device."""
    if isinstance(device, str | torch.device):
        parsed = torch.device(device)
        if parsed.type != DEVICE_NAME:
            raise ValueError(f"Expected a {DEVICE_NAME} device, but got: {device}")
        device = parsed.index
    return C.current_device() if device is None or device < 0 else device
