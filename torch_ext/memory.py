"""The device module's view of its allocators. Sizes are in bytes. See docs/memory.md."""

from typing import Any

import torch
from torch.accelerator import empty_cache

from torch_ext._names import DeviceLike, index_of
from torch_ext._native import C

__all__ = [
    "empty_cache",
    "empty_host_cache",
    "get_per_process_memory_fraction",
    "host_memory_stats",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "reset_accumulated_host_memory_stats",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_host_memory_stats",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]


def memory_stats(device: DeviceLike = None) -> dict[str, Any]:
    """Under CUDA's keys, such as "allocated_bytes.all.peak". Empty before the first use."""
    return torch.accelerator.memory_stats(index_of(device))


def _bytes(key: str, device: DeviceLike) -> int:
    return int(memory_stats(device).get(key, 0))


def memory_allocated(device: DeviceLike = None) -> int:
    return _bytes("allocated_bytes.all.current", device)


def max_memory_allocated(device: DeviceLike = None) -> int:
    return _bytes("allocated_bytes.all.peak", device)


def memory_reserved(device: DeviceLike = None) -> int:
    return _bytes("reserved_bytes.all.current", device)


def max_memory_reserved(device: DeviceLike = None) -> int:
    return _bytes("reserved_bytes.all.peak", device)


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_peak_memory_stats(index_of(device))


reset_max_memory_allocated = reset_peak_memory_stats


def reset_accumulated_memory_stats(device: DeviceLike = None) -> None:
    torch.accelerator.reset_accumulated_memory_stats(index_of(device))


def memory_summary(device: DeviceLike = None, abbreviated: bool = False) -> str:
    """A table of the statistics in MiB. Unless abbreviated, it also shows each pool."""
    stats = memory_stats(device)
    columns = ("current", "peak", "allocated", "freed")
    lines = ["MiB".ljust(28) + "".join(column.rjust(12) for column in columns)]
    for name in ("requested", "allocated", "active", "reserved"):
        for pool in ("all",) if abbreviated else ("all", "large_pool", "small_pool"):
            sizes = (stats.get(f"{name}_bytes.{pool}.{column}", 0) for column in columns)
            title = name if pool == "all" else f"  {pool}"
            lines.append(title.ljust(28) + "".join(f"{size / 2**20:12.1f}" for size in sizes))
    return "\n".join(lines)


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """The free memory, then the total."""
    return torch.accelerator.get_memory_info(index_of(device))


def get_per_process_memory_fraction(device: DeviceLike = None) -> float:
    return C.memory_fraction(index_of(device))


def set_per_process_memory_fraction(fraction: float, device: DeviceLike = None) -> None:
    """Raise torch.OutOfMemoryError instead of reserving more than this share of the total."""
    C.set_memory_fraction(index_of(device), fraction)


def host_memory_stats() -> dict[str, int]:
    """Of pinned memory, under CUDA's keys."""
    return C.host_memory_stats()


def reset_peak_host_memory_stats() -> None:
    C.reset_peak_host_memory_stats()


def reset_accumulated_host_memory_stats() -> None:
    C.reset_accumulated_host_memory_stats()


def empty_host_cache() -> None:
    """Return unused pinned memory to the system."""
    C.empty_host_cache()
