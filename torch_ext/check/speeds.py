"""A few rates that place a device, and the timer of both checks."""

import timeit
from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

from torch_ext import DEVICE_NAME, device

# A call, its amount of work, and the unit that a billion of that each second makes.
Work = tuple[Callable[[], object], float, str]


def best_seconds(call: Callable[[], object], calls: int = 1) -> float:
    """For one call, with the wait for the device shared among `calls` of them."""

    def run() -> None:
        for _ in range(calls):
            call()
        device.synchronize()

    return min(timeit.repeat(run, number=1, repeat=5)) / calls


def _random(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device=DEVICE_NAME)


def _small(side: int) -> Work:
    return partial(_random(4).add_, 1), 1e6, "operators/ms"


def _add(side: int) -> Work:
    x, y = _random(2, 2 * side, side)
    return partial(torch.add, x, y), 3 * x.nbytes, "GB/s"


def _sum(side: int) -> Work:
    x = _random(2 * side, side)
    return x.sum, x.nbytes, "GB/s"


def _transfer(upload: bool, side: int) -> Work:
    there, here = _random(side, side), torch.ones(side, side).pin_memory()
    copy = partial(there.copy_, here) if upload else partial(here.copy_, there)
    return copy, here.nbytes, "GB/s"


def _product(dtype: torch.dtype, side: int) -> Work:
    return partial(torch.mm, *_random(2, side, side, dtype=dtype)), 2 * side**3, "GFLOP/s"


def _convolution(side: int) -> Work:
    x, weight = _random(side // 128, 128, 28, 28), _random(128, 128, 3, 3)
    return partial(functional.conv2d, x, weight, padding=1), 2 * x.numel() * 128 * 9, "GFLOP/s"


def _attention(side: int) -> Work:
    inputs = _random(3, 1, side // 256, side, 64, dtype=torch.float16)
    call = partial(functional.scaled_dot_product_attention, *inputs)
    return call, 4 * inputs[0].numel() * side, "GFLOP/s"


CASES: dict[str, Callable[[int], Work]] = {
    "add of 4 elements": _small,
    "add": _add,
    "sum": _sum,
    "upload from pinned memory": partial(_transfer, True),
    "download to pinned memory": partial(_transfer, False),
    "mm float32": partial(_product, torch.float32),
    "mm float16": partial(_product, torch.float16),
    "mm bfloat16": partial(_product, torch.bfloat16),
    "conv2d 3x3 float32": _convolution,
    "attention float16": _attention,
}


def measure(name: str) -> str:
    call, amount, unit = CASES[name](512 if device.get_device_properties().is_software else 4096)
    # Enough calls for 20 ms hide the wait.
    seconds = best_seconds(call, calls=max(1, int(0.02 / best_seconds(call))))
    return f"{amount / seconds / 1e9:10,.1f} {unit}"
