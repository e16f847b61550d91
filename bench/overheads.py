"""Times what surrounds the operators: transfers, the wait for a value, and allocation.

Like measure.py, it never imports torch_ext, so it also serves CUDA's process.
"""

import timeit
from collections.abc import Callable

import numpy as np
import torch

TRANSFER_BYTES = 2**26
TRANSFERS = ("upload, pageable", "upload, pinned", "download, pageable", "download, pinned")
ITEM = "item() after an operator"
ALLOCATION = "cached allocation"

Seconds = dict[str, float]


def _best(call: Callable[[], object], number: int) -> float:
    call()
    return min(timeit.repeat(call, number=number, repeat=7)) / number


def _small_calls(device: str) -> Seconds:
    x, place = torch.ones(1, device=device), torch.device(device)
    return {
        ITEM: _best(lambda: (x + 1).item(), 200),
        ALLOCATION: _best(lambda: torch.empty(1024, device=place), 5000),
    }


def on_host() -> Seconds:
    """A transfer's counterpart is a plain copy between two arrays."""
    source, target = np.ones(TRANSFER_BYTES, np.uint8), np.ones(TRANSFER_BYTES, np.uint8)
    copy = _best(lambda: np.copyto(target, source), 1)
    return dict.fromkeys(TRANSFERS, copy) | _small_calls("cpu")


def on_device(device: str) -> Seconds:
    def transfer(target: torch.Tensor, source: torch.Tensor) -> float:
        wait = torch.get_device_module(device).synchronize
        return _best(lambda: (target.copy_(source, non_blocking=True), wait()), 1)

    pageable = torch.ones(TRANSFER_BYTES, dtype=torch.uint8)
    pinned, there = pageable.pin_memory(), pageable.to(device)
    pairs = ((there, pageable), (there, pinned), (pageable, there), (pinned, there))
    times = {name: transfer(*pair) for name, pair in zip(TRANSFERS, pairs, strict=True)}
    return times | _small_calls(device)


def _target(name: str, is_software: bool) -> tuple[str, float]:
    """The peer, and the most that the device's time may be of that peer's."""
    if name == ALLOCATION or (name in TRANSFERS and is_software):
        return "cpu", 1.5
    return "cuda", 2 if name == ITEM else 1 / 0.9 if name.endswith("pinned") else 1


def with_unit(name: str, seconds: float) -> str:
    rate = TRANSFER_BYTES / seconds / 1e9
    return f"{rate:.1f} GB/s" if name in TRANSFERS else f"{seconds * 1e6:.2f} µs"


def report(device: Seconds, peers: dict[str, Seconds], is_software: bool) -> None:
    print(f"{'':28}{'device':>14}" + "".join(f"{peer:>14}" for peer in peers))
    for name, seconds in device.items():
        line = name.ljust(28) + "".join(
            with_unit(name, times[name]).rjust(14) for times in (device, *peers.values())
        )
        peer, most = _target(name, is_software)
        if peer in peers:
            ratio = seconds / peers[peer][name]
            verdict = "met" if ratio <= most else "MISSED"
            line += f"  {ratio:.2f}x the time of {peer}, target {most:.2f}x {verdict}"
        print(line)
