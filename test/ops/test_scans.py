import itertools
import math

import pytest
import torch
from ops.common import close, each, exact, fails, within

from torch_ext.testing.operands import layouts, sample, special_values

# Each takes another plan: one line, odd lines, even ones, lines side by side, and few of those.
LONG = [((300_007,), 0), ((3, 70_001), 1), ((130, 1032), 1), ((2_051, 133), 0), ((2, 9_001, 4), 1)]


@each("plan", LONG, core=LONG[:1])
def test_every_element_counts_once(plan, tuning):
    shape, dim = plan
    exact(lambda x: x.cumsum_(dim), sample(shape, torch.int32, -1e3, 1e3))


def test_dims_and_layouts(tuning):
    for x, dim in itertools.product(layouts(sample((3, 40, 5), torch.int64)).values(), range(3)):
        exact(torch.cumsum, x, dim)


def test_float32_sums_round_once(tuning):
    within(1, torch.float32)(torch.cumsum, sample(300_007, low=0), 0)


def test_float32_products_round_once(tuning):
    within(1, torch.float32)(torch.cumprod, sample(300_007, low=0.995, high=1.005), 0)


def test_sums_come_back_from_an_overflow(tuning):
    exact(torch.cumsum, torch.tensor([3e38, 3e38, -3e38, -3e38, 1]), 0)
    x = torch.zeros(9_216)
    x[0], x[8_200:8_202] = -(2.0**127), 2.0**127
    exact(torch.cumsum, x, 0)


def test_products_survive_stretches_that_overflow(tuning):
    x = torch.ones(9_216)
    x[:2], x[8_200:8_204] = 2.0**-60, 2.0**60
    exact(torch.cumprod, x, 0)
    x[0], x[4_000:4_004] = 0, 2.0**60
    exact(torch.cumprod, x, 0)


@each("fn", [torch.cumsum, torch.cumprod, torch.cummax, torch.cummin, torch.logcumsumexp])
def test_special_values(fn):
    values = special_values(subnormals=fn in (torch.cummax, torch.cummin))
    check = exact if fn in (torch.cummax, torch.cummin) else close.using(signed_zeros=False)
    check(fn, torch.cartesian_prod(values, values), 1)


@each("fn", [torch.cummax, torch.cummin], core=[torch.cummax])
def test_running_extremes_keep_the_last_of_equals(fn, tuning):
    x = sample(20_480).round()
    x[15_000] = x[19_000] = math.nan
    exact(fn, x, 0)


def test_logcumsumexp_keeps_small_terms(tuning):
    accurate = within(4, torch.float32).using(in_float64=True)
    accurate(torch.logcumsumexp, torch.cat([torch.zeros(1), torch.full((20_479,), -20.0)]), 0)
    accurate(torch.logcumsumexp, sample(20_480, low=1, high=1e3), 0)


@pytest.mark.filterwarnings("ignore:An output with")
def test_outputs():
    x = sample((3, 4))
    close(torch.cumsum, x, 1, out=torch.ones(4, 3, dtype=torch.float64).t())
    fails(torch.cumsum, x, 1, out=torch.ones(1).expand(3, 4))
    fails(torch.cumsum, x, 1, dtype=torch.bool)
