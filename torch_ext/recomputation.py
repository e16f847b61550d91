"""Lets a compiled backward pass repeat the random operators of a `torch.utils.checkpoint` region.

PyTorch's two operators for this know only its own devices, and trace any state but CUDA's with the
size of the CPU's. So the device passes for the CPU in a trace, and pads its state to that size.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch._prims import rng_prims

from torch_ext._names import DEVICE_NAME
from torch_ext.device import get_rng_state, set_rng_state


def _device_among(args: tuple[Any, ...], kwargs: dict[str, Any]) -> torch.device | None:
    named = [torch.device(kwargs["device"])] if kwargs.get("device") else []
    places = named or [getattr(x, "device", x) for x in args]
    return next((x for x in places if isinstance(x, torch.device) and x.type == DEVICE_NAME), None)


def _run_and_save(device: torch.device, operator: Any, /, *args: Any, **kwargs: Any) -> Any:
    state, padded = get_rng_state(device), torch.get_rng_state().zero_()
    padded[: len(state)] = state
    return padded, operator(*args, **kwargs)


def _run_with(
    device: torch.device, padded: torch.Tensor, operator: Any, /, *args: Any, **kwargs: Any
) -> Any:
    current = get_rng_state(device)
    set_rng_state(padded[: len(current)], device)
    try:
        return operator(*args, **kwargs)
    finally:
        set_rng_state(current, device)


def _serve(operator: Any, for_the_device: Callable[..., Any]) -> None:
    key = torch.DispatchKey.BackendSelect
    for_others = operator.py_kernels.pop(key)

    def select(*args: Any, **kwargs: Any) -> Any:
        device = _device_among(args, kwargs)
        return for_the_device(device, *args, **kwargs) if device else for_others(*args, **kwargs)

    operator.py_impl(key)(select)


def repeat_random_operators() -> None:
    _serve(rng_prims.run_and_save_rng_state, _run_and_save)
    _serve(rng_prims.run_with_rng_state, _run_with)
    for_others: Any = rng_prims.get_device

    def get_device(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return "cpu" if _device_among(args, kwargs) else for_others(args, kwargs)

    rng_prims.get_device = get_device
