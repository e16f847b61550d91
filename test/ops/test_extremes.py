import itertools
import math

import torch
from ops.common import each, exact

from torch_ext.testing.operands import layouts, sample, special_values


def located(x, dim):
    return *x.max(dim), *x.min(dim)


@each("dtype", [torch.int64, torch.float16, torch.float32, torch.float64], core=[torch.float32])
def test_special_values(dtype):
    pairs = torch.cartesian_prod(*[special_values(dtype)] * 2)
    exact(located, pairs, 1)
    exact.using(signed_zeros=False)(torch.aminmax, pairs, dim=1)


@each("plan", [((200_003,), 0), ((5, 3_000), 1), ((3_000, 36), 0)], core=[((5, 3_000), 1)])
def test_the_first_of_equals_wins(plan, tuning):
    shape, dim = plan
    x = sample(shape).round()
    exact(torch.max, x, dim)
    exact(torch.max, torch.full(shape, -math.inf), dim)
    x.view(-1)[[9_999, 12_345, -1]] = math.nan
    exact(torch.max, x, dim)


def test_positions_count_in_row_major_order():
    x = sample((3, 4, 5), torch.int32, -2, 3)
    for view, dim in itertools.product(layouts(x).values(), [None, 1]):
        exact(torch.argmin, view, dim)
