"""Tells fake tensors, which torch.compile and torch.export trace with, the device's layouts."""

from typing import Any

import torch
from torch._prims_common import suggest_memory_format


def describe_convolutions(device_name: str) -> None:
    """PyTorch assumes that an outside device's convolutions never give channels_last."""
    for_others = torch._C._conv_determine_backend_memory_format

    def memory_format(x: torch.Tensor, weight: torch.Tensor, backend: Any) -> torch.memory_format:
        if x.device.type != device_name:
            return for_others(x, weight, backend)
        of_input = suggest_memory_format(x)
        return suggest_memory_format(weight) if of_input == torch.contiguous_format else of_input

    torch._C._conv_determine_backend_memory_format = memory_format  # type: ignore[assignment]
