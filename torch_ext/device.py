"""The device module, `torch.privateuseone`, shaped like `torch.cuda`."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from torch_ext._names import CURRENT, DEVICE_NAME, DeviceLike, index_of
from torch_ext._native import C
from torch_ext._untraced import untraced
from torch_ext.graphs import *  # noqa: F403
from torch_ext.memory import *  # noqa: F403
from torch_ext.streams import *  # noqa: F403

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
    queues: int  # The hardware queues that streams share.
    capabilities: dict[str, bool]


def device_count() -> int:
    return C.device_count()


def is_available() -> bool:
    return device_count() > 0


def init() -> None:
    """Open the current device now instead of at first use. Raises if there is none."""
    C.open_device(CURRENT)


def is_initialized() -> bool:
    return not C.in_forked_child() and any(map(C.is_open, range(C.MAX_DEVICES)))


def _lazy_init() -> None:
    """Devices open on first use. But unless this exists, PyTorch 2.11 takes them for unused, and
    torch.accelerator.synchronize() returns without waiting."""


def _is_in_bad_fork() -> bool:
    return C.in_forked_child()


@untraced
def current_device() -> int:
    return C.current_device()


@untraced
def set_device(device: DeviceLike) -> None:
    C.set_device(index_of(device))


class device:
    """Selects a device for the length of a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        self._device = device

    @untraced
    def __enter__(self) -> None:
        self._previous = current_device()
        set_device(self._device)

    @untraced
    def __exit__(self, *exception: object) -> None:
        set_device(self._previous)


class device_of(device):
    """Selects the device of a tensor or storage. One on the CPU changes nothing."""

    def __init__(self, owner: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(owner.device if owner.device.type == DEVICE_NAME else None)


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    return DeviceProperties(**C.describe_device(index_of(device)))


def get_device_name(device: DeviceLike = None) -> str:
    return get_device_properties(device).name


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device computes bfloat16 in float32. Without emulation, it needs tensor cores."""
    return including_emulation or get_device_properties().capabilities["bfloat16_matrix"]


def can_device_access_peer(device: DeviceLike, peer_device: DeviceLike) -> bool:
    """Copies between devices go through the host."""
    return False


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def manual_seed(seed: int) -> None:
    C.default_generator(CURRENT).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    # Counting the devices would load the driver, and a program could no longer fork.
    for index in range(C.MAX_DEVICES):
        C.default_generator(index).manual_seed(seed)


def seed() -> None:
    C.default_generator(CURRENT).seed()


def seed_all() -> None:
    manual_seed_all(C.default_generator(CURRENT).seed())


def initial_seed() -> int:
    return C.default_generator(CURRENT).initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return C.default_generator(index_of(device)).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    """The state may be on a device, where a checkpoint's `map_location` has put it."""
    C.default_generator(index_of(device)).set_state(new_state.cpu())


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
