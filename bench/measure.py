"""Times cases on one device. It never imports torch_ext, so it also serves CUDA's process."""

import importlib
import time
from collections.abc import Callable
from pathlib import Path

import torch
from case import Case

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.py"))
BURST = 100


def cases_of(family: str) -> list[Case]:
    return list(importlib.import_module(f"families.{family}").cases())


def _waiter(device: str) -> Callable[[], None]:
    wait: Callable[[], None] = torch.get_device_module(device).synchronize
    return wait


def seconds_per_call(case: Case, elements: int, device: str) -> float:
    """The best of several rounds, each of which ends with a wait for the device."""
    arguments, wait = case.arguments(elements, device), _waiter(device)

    def round_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            case.call(*arguments)
        wait()
        return (time.perf_counter() - start) / calls

    round_of(1)  # Compiles the shader and fills the allocator's cache.
    once = round_of(1)
    calls = max(1, min(BURST, int(0.005 / once)))
    return min(round_of(calls) for _ in range(5 if once < 0.03 else 2))


def host_seconds_per_call(case: Case, elements: int, device: str) -> float:
    """The median time that the caller spends in a burst, which starts on an idle device."""
    arguments, wait, call = case.arguments(elements, device), _waiter(device), case.call
    times = []
    for _ in range(21):
        wait()
        start = time.perf_counter()
        for _ in range(BURST):
            call(*arguments)
        times.append((time.perf_counter() - start) / BURST)
    wait()
    return sorted(times)[len(times) // 2]
