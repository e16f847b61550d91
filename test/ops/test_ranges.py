import math

import pytest
import torch
from ops.common import agrees, close, each, exact, fails, through_float64, within

from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import COMPLEXES, FLOATS, INTEGERS, REALS, sample

# start, end, steps, base
LOGSPACES = [
    (0, 3, 10, 10),
    (0, 1, 10, 0.2),
    (2, 3, 10, 0.05),
    (10, 10.5, 110, 0.2),
    (0, 0.1, 20, 1.2),
    (-2, 2, 32, 32),
    (3, -3, 7, 2),
    (1, 2, 2, 0.5),
    (1, 5, 1, 0.1),
    (1, 1, 0, 0.1),
    (-2, 2, 5, 0),
    (-2, 2, 9, -2),
    (0, 3, 31, -1.5),
    (0, 5, 6, 1),
    (-1, 1, 3, math.inf),
    (-1, 1, 3, math.nan),
    (-400, 400, 5, 10),
    (0, math.inf, 5, 10),
    (-math.inf, 1, 5, 10),
]


@each("dtype", FLOATS, core=[torch.float32])
def test_logspace(dtype):
    for case in LOGSPACES:
        within(1 if dtype != torch.float64 else 16, dtype)(
            torch.logspace, *case, dtype=dtype, device=DEVICE
        )


@each("dtype", [torch.float32, torch.float64], core=[torch.float32])
def test_logspace_sweep(dtype, tuning):
    # In float64, one rounding of the exponent moves the result by up to log(result) ULP.
    check = within(1, dtype) if dtype == torch.float32 else within(256, dtype)
    for start, end, base in [(0, 3, 10), (-37, 38, 10), (120, -120, 0.5), (-8e4, 8e4, 1.001)]:
        check(torch.logspace, start, end, 100_003, base, dtype=dtype, device=DEVICE)


@each("dtype", INTEGERS)
def test_integer_sequences(dtype):
    check = through_float64(exact)
    for case in [
        (0, 2, 3, 10),
        (0, 6, 7, 2),
        (0, 4, 11, 3),
        (2, 0, 5, 11),
        (1.7, 2.9, 4, 5),
        (2, 2, 1, 3),
    ]:
        check(torch.logspace, *case, dtype=dtype, device=DEVICE)
    for case in [(0, 100, 11), (100, 3, 7), (0.9, 9.9, 30), (5, 9, 1)]:
        check(torch.linspace, *case, dtype=dtype, device=DEVICE)


@each("dtype", [*FLOATS, *COMPLEXES], core=[torch.float32])
def test_linspace(dtype):
    for start, end, steps in [
        (0, 1, 11),
        (9, 2.5, 100),
        (3, 3, 4),
        (2, 5, 1),
        (2, 5, 0),
        (1, 99, 3001),
    ]:
        # The CPU steps from the start of each vector, which rounds once more.
        within(2, dtype)(torch.linspace, start, end, steps, dtype=dtype, device=DEVICE)
    close(torch.linspace, -7, 7, 29, dtype=dtype, device=DEVICE)
    exact(
        lambda **options: torch.linspace(0.1, 0.7, 99, **options)[::98], dtype=dtype, device=DEVICE
    )


@each("dtype", COMPLEXES)
def test_complex_endpoints(dtype):
    close(torch.linspace, 1j, 2 - 3j, 9, dtype=dtype, device=DEVICE)
    close(torch.logspace, 1j, 1 - 1j, 9, 2, dtype=dtype, device=DEVICE)
    close(torch.logspace, 1j, 2, 1, dtype=dtype, device=DEVICE)


@each("dtype", REALS, core=[torch.int64, torch.float32])
def test_arange(dtype):
    for case in [(7,), (0,), (3, 100, 7), (99, 2, -5), (5, 5)]:
        exact(torch.arange, *case, dtype=dtype, device=DEVICE)
    check = within(1, dtype) if dtype.is_floating_point else agrees
    check(torch.arange, 1, 9.5, 1.3, dtype=dtype, device=DEVICE)
    check(torch.arange, 0.5, 9, 2, dtype=dtype, device=DEVICE)


def test_long_and_wide_aranges(tuning):
    exact(torch.arange, 2**62, 2**62 + 5003, device=DEVICE)
    exact(torch.arange, 2.0**24 - 3000, 2**24, device=DEVICE)
    within(1, torch.float32).using(in_float64=True)(torch.arange, 1, 9, 1e-4, device=DEVICE)
    for case in [(-3e38, 3e38, 2.0**126), (0, 1, 1e300), (1e-36, 2e-36, 1e-39)]:
        within(1, torch.float32).using(in_float64=True, atol=0)(torch.arange, *case, device=DEVICE)


def test_a_step_that_truncates_to_zero_is_refused():
    with pytest.raises(ValueError, match="step must be nonzero"):
        torch.arange(1, 9, 0.3, dtype=torch.int64, device=DEVICE)


@each("fn", [torch.linspace, torch.logspace])
def test_tensor_endpoints(fn):
    start, end = torch.tensor(0.5), torch.tensor(3)
    close.over(
        fn, [(start, end, 6), (start, 2, 6), (1, end, 6), (OnCpu(start), 2, 6)], device=DEVICE
    )
    close(fn, start, end, 6, out=torch.ones(6))
    fails(fn, torch.ones(2), end, 6, device=DEVICE)


@pytest.mark.core
@pytest.mark.filterwarnings("ignore:The (number of elements|out tensor)")
@each("fn", [torch.linspace, torch.logspace, torch.arange])
def test_out(fn):
    arguments = (0, 8, 2) if fn is torch.arange else (0, 3, 4)
    for shape in [(0,), (4,), (2, 2), (10, 2, 5)]:
        close(fn, *arguments, out=sample(shape))
    close(fn, *arguments, out=sample((10, 2), torch.float16))
    close(fn, *arguments, out=torch.zeros(8)[::2])
    close(fn, *arguments, out=torch.zeros(2, 3).narrow(1, 1, 2))
    close(fn, *arguments, out=torch.zeros(2, 2).t())
    fails(fn, *arguments, out=torch.zeros(1).expand(4))


def test_bad_arguments():
    for fn in (torch.linspace, torch.logspace):
        fails(fn, 0, 1, -1, out=sample(3))
        fails(fn, 0, 1, 3, dtype=torch.bool, device=DEVICE)
        fails(fn, 1j, 1, 3, dtype=torch.float32, device=DEVICE)
        fails(fn, 0, 1e9, 3, dtype=torch.int8, device=DEVICE)
    for case in [(0, 5, 0), (0, 5, -1), (0, math.inf), (math.nan, 1), (0, 1e30, 1e-30)]:
        fails(torch.arange, *case, out=sample(3))
    fails(torch.arange, 3, dtype=torch.bool, device=DEVICE)


@pytest.mark.filterwarnings("ignore:torch.range is deprecated")
@each("dtype", [torch.float32, torch.float64, torch.int64])
def test_range_includes_its_end(dtype):
    for case in [(0, 10, 2), (5, -4, -3), (3, 3, 1), (0, 70_000, 1)]:
        exact(torch.range, *case, dtype=dtype, device=DEVICE)
    for case in [(0, 1, 0), (0, 1, -1), (0, math.inf, 1)]:
        fails(torch.range, *case, dtype=dtype, device=DEVICE)
    with pytest.raises(ValueError, match="nonzero"):
        torch.range(0, 4, 0.5, dtype=torch.int32, device=DEVICE)
