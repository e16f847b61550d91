"""Tells fake tensors, which torch.compile and torch.export trace with, the device's layouts."""

from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import suggest_memory_format
from torch._subclasses.fake_impls import op_implementations_dict

from torch_ext._names import DEVICE_NAME

aten = torch.ops.aten


def _padding_gradient(gradient: torch.Tensor, x: torch.Tensor, padding: list[int]) -> torch.Tensor:
    return torch.empty_like(x, memory_format=suggest_memory_format(x))


def _nonzero_static(x: torch.Tensor, *, size: int, fill_value: int = -1) -> torch.Tensor:
    return x.new_empty((size, x.dim()), dtype=torch.int64)


_RESULTS: dict[Any, Callable[..., torch.Tensor]] = {
    aten.replication_pad2d_backward.default: _padding_gradient,
    aten.replication_pad3d_backward.default: _padding_gradient,
    aten.nonzero_static.default: _nonzero_static,
}


def _on_the_device(result: Callable[..., torch.Tensor]) -> Callable[..., Any]:
    def predict(mode: Any, operator: Any, x: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        with mode:
            return result(x, *args, **kwargs) if x.device.type == DEVICE_NAME else NotImplemented

    return predict


def _describe_convolutions() -> None:
    """PyTorch assumes that an outside device's convolutions never give channels_last."""
    for_others = torch._C._conv_determine_backend_memory_format

    def memory_format(x: torch.Tensor, weight: torch.Tensor, backend: Any) -> torch.memory_format:
        if x.device.type != DEVICE_NAME:
            return for_others(x, weight, backend)
        of_input = suggest_memory_format(x)
        return suggest_memory_format(weight) if of_input == torch.contiguous_format else of_input

    torch._C._conv_determine_backend_memory_format = memory_format  # type: ignore[assignment]


def describe_layouts() -> None:
    """The device gives the CPU's, where PyTorch expects CUDA's."""
    _describe_convolutions()
    for operator, result in _RESULTS.items():
        op_implementations_dict[operator] = _on_the_device(result)
