import itertools

import numpy as np
import pytest
import torch
from ops.common import agrees, bit_patterns, each, exact, fails, in_place

from torch_ext.testing.operands import FLOATS, INTEGERS, sample, special_values

TO_WHOLE = [torch.floor, torch.ceil, torch.trunc]
ROUNDINGS = [*TO_WHOLE, torch.round, torch.frac]


@each("fn", ROUNDINGS)
@each("dtype", FLOATS, core=[torch.float32])
def test_values(fn, dtype, unpacked):
    ties = torch.arange(-20, 20).to(dtype) / 2
    values = [special_values(dtype), bit_patterns(dtype), ties, sample(999, dtype, -99.9, 99.9)]
    exact(fn, torch.cat(values))


@each("fn", TO_WHOLE)
def test_against_numpy(fn):
    numpy = exact.using(reference=getattr(np, fn.__name__))
    for dtype in (torch.float16, torch.float32, torch.float64):
        numpy(fn, special_values(dtype))
    values = torch.linspace(-99.9, 99.9, 100).repeat_interleave(137)
    numpy(fn, values)
    exact(fn, values, out=torch.ones_like(values))
    for size, step in itertools.product([2, 6, 24, 72], [1, 2, 3, 4]):
        numpy(fn, values[: size * 137 : 137][::step])
        exact(lambda x, step=step: fn(x.flip(0)[::step]), sample(size))


@each("fn", ROUNDINGS)
def test_integers_pass_unchanged(fn):
    for dtype in INTEGERS:
        check = fails if fn is torch.frac else exact
        check(fn, special_values(dtype))
        check(in_place(fn), special_values(dtype))


@each("fn", TO_WHOLE)
def test_output_keeps_the_memory_order(fn):
    x = sample((4, 4, 4, 4))
    for order in itertools.permutations(range(4)):
        exact(lambda x, order=order: fn(x.flip(1, 2).permute(order)), x)
        exact(fn, x, out=torch.ones_like(x).permute(order))


@each("fn", ROUNDINGS)
def test_wrong_dtypes(fn):
    fails.over(fn, [(sample(5, torch.bool),), (sample(5, torch.complex64),)])
    for dtype, out in itertools.product(
        [torch.float32, torch.int32], [torch.bool, torch.int64, torch.half]
    ):
        agrees(fn, sample(5, dtype), out=torch.ones(5, dtype=out))


@pytest.mark.parametrize("decimals", [0, 2, -1])
@each("dtype", [torch.float16, torch.float32, torch.float64, torch.int32])
def test_round_to_decimals(decimals, dtype):
    agrees(torch.round, sample(999, dtype, -999, 999), decimals=decimals)
