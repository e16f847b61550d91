import pytest
import torch

import torch_ext
from torch_ext.testing import assert_matches_cpu

close = assert_matches_cpu.using(raises=False)
exact = close.using(exact=True)
fails = exact.using(raises=True)
# The same error or the same values, whichever the CPU gives.
agrees = exact.using(raises=None)

HAS_NAMES = hasattr(torch.Tensor, "names")


def has_float64():
    return getattr(torch, torch_ext.DEVICE_NAME).get_device_properties().capabilities["float64"]


def through_float64(check):
    """For a call that computes in float64 although no argument or result shows it."""
    return check.using(allow_fallback=not has_float64())


def beyond_the_cpu(dtype):
    """For a test that the CPU fails, and so the fallback too."""
    if dtype == torch.float64 and not has_float64():
        pytest.skip("This device leaves float64 to the CPU")


def each(name, values, core=()):
    """Parametrizes a test. The values in `core` belong to the core subset."""

    def label(value):
        return getattr(value, "__name__", None) or str(value).removeprefix("torch.")

    return pytest.mark.parametrize(
        name,
        [pytest.param(v, id=label(v), marks=[pytest.mark.core] * (v in core)) for v in values],
    )


def in_place(fn):
    return getattr(torch.Tensor, fn.__name__ + "_")


def within(ulps, dtype):
    """A device may flush a subnormal result of arithmetic."""
    return close.using(ulps=ulps, atol=torch.finfo(dtype).smallest_normal)


def bit_patterns(dtype, count=2**16, seed=0):
    """Every value of an 8- or 16-bit dtype, or random ones of a wider dtype."""
    if dtype.itemsize <= 2:
        carrier = torch.uint8 if dtype.itemsize == 1 else torch.int16
        return torch.arange(256**dtype.itemsize).to(carrier).view(dtype)
    generator = torch.Generator().manual_seed(seed)
    size = (count * dtype.itemsize,)
    return torch.randint(256, size, dtype=torch.uint8, generator=generator).view(dtype)


def normal_patterns(dtype, count=2**16, seed=0):
    values = bit_patterns(dtype, count, seed)
    return values.masked_fill(values.abs() < torch.finfo(dtype).smallest_normal, 0)
