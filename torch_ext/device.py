"""The device module, `torch.privateuseone`, shaped like `torch.cuda`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch.accelerator import (
    current_stream,
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
)

from torch_ext._native import C

__all__ = [
    "DeviceProperties",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "init",
    "initial_seed",
    "is_available",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "synchronize",
]

DeviceLike: TypeAlias = torch.device | str | int | None

_CURRENT = -1

# torch.utils.checkpoint replays the generators only if this is set. Ours exist from the start.
_initialized = True


@dataclass(frozen=True)
class DeviceProperties:
    """Sizes are in bytes."""

    name: str
    driver: str
    vulkan_version: str
    is_software: bool
    missing: str  # A requirement that makes the device unusable, if it lacks one.
    total_memory: int
    max_allocation: int
    max_range: int
    max_push_bytes: int
    subgroup_size: int
    capabilities: dict[str, bool]


def _index(device: DeviceLike) -> int:
    if device is None or isinstance(device, int):
        return _CURRENT if device is None else device
    parsed = torch.device(device)
    name = torch._C._get_privateuse1_backend_name()
    if parsed.type != name:
        raise ValueError(f"Expected a {name} device, but got: {device}")
    return _CURRENT if parsed.index is None else parsed.index


def device_count() -> int:
    return C.device_count()


def is_available() -> bool:
    return device_count() > 0


def init() -> None:
    """Open the current device now instead of at first use. Raises if there is none."""
    C.open_device(_CURRENT)


def is_initialized() -> bool:
    return not C.in_forked_child() and any(map(C.is_open, range(C.MAX_DEVICES)))


def _lazy_init() -> None:
    """Devices open on first use. But unless this exists, PyTorch 2.11 takes them for unused, and
    torch.accelerator.synchronize() returns without waiting."""


def _is_in_bad_fork() -> bool:
    return C.in_forked_child()


def current_device() -> int:
    return C.current_device()


def set_device(device: DeviceLike) -> None:
    C.set_device(_index(device))


class device:
    """Selects a device for the length of a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        self._index = _index(device)

    def __enter__(self) -> None:
        self._previous = current_device()
        set_device(self._index)

    def __exit__(self, *exception: object) -> None:
        set_device(self._previous)


def synchronize(device: DeviceLike = None) -> None:
    """Wait for all work on the device, and raise any fault that a shader has reported."""
    C.synchronize(_index(device))


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    return DeviceProperties(**C.describe_device(_index(device)))


def get_device_name(device: DeviceLike = None) -> str:
    return get_device_properties(device).name


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def manual_seed(seed: int) -> None:
    C.default_generator(_CURRENT).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    # Counting the devices would load the driver, and a program could no longer fork.
    for index in range(C.MAX_DEVICES):
        C.default_generator(index).manual_seed(seed)


def seed() -> None:
    C.default_generator(_CURRENT).seed()


def seed_all() -> None:
    manual_seed_all(C.default_generator(_CURRENT).seed())


def initial_seed() -> int:
    return C.default_generator(_CURRENT).initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return C.default_generator(_index(device)).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    C.default_generator(_index(device)).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
