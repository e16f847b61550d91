"""The device module's streams and events. See docs/streams.md."""

from typing import Self

import torch

from torch_ext._names import DEVICE_NAME, DeviceLike, index_of
from torch_ext._native import C
from torch_ext._untraced import untraced

__all__ = [
    "Event",
    "Stream",
    "StreamContext",
    "current_stream",
    "default_stream",
    "set_stream",
    "stream",
    "synchronize",
]

_DEVICE_TYPE = int(torch._C._autograd.DeviceType.PrivateUse1.value)

# PyTorch's methods refuse a subclass.
Event = torch.Event


class Stream(torch.Stream):
    """A queue of work on one device. A negative priority is the urgent one."""

    @untraced
    def __new__(cls, device: DeviceLike = None, priority: int = 0, **identity: int) -> Self:
        if identity:
            return super().__new__(cls, **identity)
        place = torch.device(DEVICE_NAME, index_of(device))
        return super().__new__(cls, place, priority=priority)

    @property
    def priority(self) -> int:
        return -1 if C.is_urgent(self.stream_id) else 0

    @staticmethod
    def priority_range() -> tuple[int, int]:
        """The least urgent priority, then the most."""
        return 0, -1


def _numbered(number: int, index: int) -> Stream:
    return Stream(stream_id=number, device_index=index, device_type=_DEVICE_TYPE)


@untraced
def default_stream(device: DeviceLike = None) -> Stream:
    return _numbered(0, index_of(device))


@untraced
def current_stream(device: DeviceLike = None) -> Stream:
    """Each thread has its own on each device, and starts with the default one."""
    index = index_of(device)
    return _numbered(torch.accelerator.current_stream(index).stream_id, index)


@untraced
def set_stream(stream: torch.Stream | None) -> None:
    """Select the stream, and its device."""
    if stream is not None:
        torch.accelerator.set_stream(stream)


class StreamContext:
    """Selects a stream and its device for the length of a `with` block. None changes nothing."""

    def __init__(self, stream: torch.Stream | None) -> None:
        self.stream = stream

    @untraced
    def __enter__(self) -> None:
        if self.stream is not None:
            self._previous = current_stream(self.stream.device), current_stream()
            set_stream(self.stream)

    @untraced
    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            for previous in self._previous:
                set_stream(previous)


def stream(stream: torch.Stream | None) -> StreamContext:
    return StreamContext(stream)


@untraced
def synchronize(device: DeviceLike = None) -> None:
    """Wait for all streams of the device, and raise any fault that a shader has reported."""
    C.synchronize(index_of(device))
