import itertools

import pytest
import torch
from ops.common import agrees, close, each, exact, fails, within

from torch_ext.testing.operands import DTYPES, layouts, sample

# Each takes another plan: one line, odd lines, lines side by side, few of those, and short ones.
LONG = [
    ((300_007,), 0),
    ((3, 70_001), 1),
    ((130, 1032), 1),
    ((2_051, 133), 0),
    ((70_001, 3), 0),
    ((2, 5_000, 4), 1),
]


@pytest.mark.parametrize(
    ("shape", "dim"), [pytest.param(*LONG[0], marks=pytest.mark.core), *LONG[1:]], ids=str
)
def test_every_element_counts_once(shape, dim, tuning):
    exact(lambda x: x.cumsum_(dim), sample(shape, torch.int32, -1e3, 1e3))


def test_dims_and_layouts(tuning):
    for x, dim in itertools.product(layouts(sample((3, 40, 5), torch.int64)).values(), range(3)):
        exact(torch.cumsum, x, dim)


def test_float32_sums_round_once(tuning):
    within(1, torch.float32)(torch.cumsum, sample(300_007, low=0), 0)


def test_products_survive_stretches_that_overflow(tuning):
    x = torch.ones(9_000)
    x[:2], x[8_200:8_204] = 2.0**-60, 2.0**60
    exact(torch.cumprod, x, 0)
    x[0], x[4_000:4_004] = 0, 2.0**60
    exact(torch.cumprod, x, 0)


@each("dtype", DTYPES)
def test_dtypes(dtype):
    for fn in (torch.cumsum, torch.cumprod):
        close.using(raises=None)(fn, sample((2, 6), dtype, 0.5, 3), 1, dtype=dtype)
