"""Operands and skip conditions for Ascend's tests."""

import os
import unittest
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
import torch

from torch_ext._names import DeviceLike
from torch_ext.device import device_count, set_device
from torch_ext.npu.formats import Format, npu_format_cast_
from torch_ext.npu.testing.rules import Array

Test = TypeVar("Test", bound=Callable[..., Any])
CpuAndNpu = tuple[torch.Tensor, torch.Tensor]


def get_npu_device() -> str:
    return f"npu:{os.environ.get('SET_NPU_DEVICE', 0)}"


def set_npu_device() -> str:
    set_device(get_npu_device())
    return get_npu_device()


def _on_both_sides(values: Array, npu_format: int, device: DeviceLike) -> CpuAndNpu:
    on_cpu = torch.from_numpy(values)
    on_npu = on_cpu.to(get_npu_device() if device is None else device)
    if npu_format != Format.UNDEFINED:
        npu_format_cast_(on_npu, npu_format)
    return on_cpu, on_npu


def create_common_tensor(
    item: Sequence[Any], minValue: float, maxValue: float, device: DeviceLike = None
) -> CpuAndNpu:
    """Uniform values. `item` starts with a NumPy dtype, a format or -1, and a shape."""
    dtype, npu_format, shape = item[:3]
    values = np.asarray(np.random.uniform(minValue, maxValue, shape)).astype(dtype)
    return _on_both_sides(values, npu_format, device)


def create_dtype_tensor(
    shape: Sequence[int],
    dtype: torch.dtype,
    npu_format: int = -1,
    min_value: int = -5,
    max_value: int = 5,
    no_zero: bool = False,
    device: DeviceLike = None,
) -> CpuAndNpu:
    """As on Ascend, any dtype but bool, float16 and float32 gives int32."""
    values: Array
    if floats := {torch.float16: "float16", torch.float32: "float32"}.get(dtype):
        values = np.random.uniform(min_value, max_value, shape).astype(floats)
    elif dtype == torch.bool:
        values = np.random.randint(2, size=shape).astype(bool)
    else:
        values = np.random.randint(min_value, max_value + 1, shape).astype(np.int32)
    if no_zero:
        values[values == 0] = 1
    return _on_both_sides(values, npu_format if floats else -1, device)


def test_2args_broadcast(fn: Callable[..., torch.Tensor]) -> list[list[Array]]:
    """The CPU's and the device's results of `fn`, for two kinds of broadcast."""
    results = []
    for narrow in ((1, 1, 1), (4, 5)):
        operands = [create_common_tensor([np.float32, -1, s], 0, 1) for s in ((2, 3, 4, 5), narrow)]
        results.append([fn(*side).numpy(force=True) for side in zip(*operands, strict=True)])
    return results


# Test files import it, and pytest would take it for one of their tests.
test_2args_broadcast.__test__ = False  # type: ignore[attr-defined]


def freeze_rng_state() -> AbstractContextManager[None]:
    return torch.random.fork_rng(range(device_count()), device_type="npu")


def SupportedDevices(supported_devices: Sequence[str]) -> Callable[[Test], Test]:
    """The stand-in takes every chip's place, so the test always runs."""
    return lambda test: test


def SkipIfNotGteCANNVersion(*version: object, **module: object) -> Callable[[Test], Test]:
    """The stand-in takes every CANN version's place, so the test always runs."""
    return lambda test: test


def SkipIfNoLapack() -> Callable[[Test], Test]:
    return unittest.skipUnless(torch._C.has_lapack, "PyTorch was built without LAPACK")


def skipIfUnsupportMultiNPU(npu_number_needed: int) -> Callable[[Test], Test]:
    return unittest.skipIf(device_count() < npu_number_needed, f"needs {npu_number_needed} devices")
