import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch
from ops.common import agrees, bit_patterns, close, each, exact, fails, normal_patterns, within

from torch_ext.testing import OnCpu
from torch_ext.testing.operands import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    INTEGERS,
    sample,
    special_pairs,
    special_values,
)

BINARY = [torch.add, torch.sub, torch.mul, torch.div]


@each("dtype", [torch.bool, *INTEGERS], core=[torch.int8])
def test_integers_wrap(dtype):
    for fn in BINARY:
        agrees(fn, *special_pairs(dtype))
    agrees(torch.add, *special_pairs(dtype), alpha=3)
    agrees(torch.sub, *special_pairs(dtype), alpha=3)


@each("fn", BINARY)
@each("dtype", FLOATS, core=[torch.float32])
def test_floats_are_correctly_rounded(fn, dtype, unpacked):
    check = within(0, dtype)
    check(fn, *special_pairs(dtype, subnormals=False))
    check(fn, normal_patterns(dtype)[::251, None], normal_patterns(dtype, seed=1)[::257].clone())


@each("dtype", [torch.float32, torch.float64])
def test_division_and_roots_under_each_tuning(dtype, tuning):
    check = within(0, dtype)
    check(torch.div, *special_pairs(dtype, subnormals=False))
    check(torch.div, normal_patterns(dtype), normal_patterns(dtype, seed=1))
    values = torch.cat([special_values(dtype), bit_patterns(dtype)])
    close.using(reference=np.sqrt, ulps=1)(torch.sqrt, values)
    exact(torch.sqrt, torch.arange(4096, dtype=dtype) ** 2)


@each("dtype", COMPLEXES, core=[torch.complex64])
def test_complex(dtype):
    x, y = sample(999, dtype), sample(999, dtype, seed=1)
    for fn in BINARY:
        within(4, dtype)(fn, x, y)
    within(4, dtype)(torch.div, x * 1e30, y * 1e30)
    within(2, dtype).over(torch.abs, [(x,), (x * 1e30,), (x * 1e-30,), (special_values(dtype),)])
    within(4, dtype).over(torch.reciprocal, [(x,), (torch.zeros(1, dtype=dtype),)])
    within(4, dtype).over(torch.sgn, [(x,), (torch.zeros_like(x),)])
    exact(torch.mul, special_values(dtype)[:, None], special_values(dtype.to_real())[10:20])
    exact(torch.div, special_values(dtype), torch.zeros(1, dtype=dtype))
    close(torch.add, x, y, alpha=2 - 1j)
    exact(torch.complex, x.real, y.imag)


@each("dtype", DTYPES[:-2], core=[torch.bfloat16])
def test_neg_abs_and_sgn_are_exact(dtype):
    agrees(torch.neg, special_values(dtype))
    agrees(torch.abs, special_values(dtype))
    exact(torch.sgn, special_values(dtype))


@each("dtype", [torch.float16, torch.float32, torch.float64], core=[torch.float32])
def test_a_mask_acts_as_a_number(dtype):
    x, mask = special_values(dtype, subnormals=False)[:, None], torch.tensor([False, True])
    for fn in (torch.add, torch.mul, torch.div, torch.pow):
        within(0, dtype).over(fn, [(x, mask), (mask, x)])


@each("dtype", [torch.uint8, torch.int64, torch.float16, torch.bfloat16, torch.float32])
def test_scalar_operands(dtype):
    x = sample(99, dtype)
    for fn, scalar in itertools.product(BINARY, [3, -1, 0.1, 1e5, 2**40, True, math.inf]):
        agrees(fn, x, scalar)
    for fn in BINARY:
        exact(fn, OnCpu(torch.tensor(0.1)), x)
        exact(fn, x, torch.tensor(0.1))
    exact(lambda x: 2 - x, x)


@each("dtype", FLOATS)
def test_alpha(dtype):
    x, y = sample(64, dtype, 1, 9), sample(64, dtype, 1, 9, seed=1)
    within(1, dtype).using(in_float64=True)(torch.add, x, y, alpha=0.75)
    within(1, dtype).using(in_float64=True)(torch.sub, x, y, alpha=-3)


def test_promotion():
    dtypes = [
        torch.bool,
        torch.uint8,
        torch.int8,
        torch.int64,
        torch.half,
        torch.bfloat16,
        torch.cfloat,
    ]
    for left, right in itertools.combinations(dtypes, 2):
        exact(torch.add, sample(9, left, -99, 99), sample(9, right, -99, 99, seed=1))
    exact(torch.mul, sample(9, torch.half), sample(9, torch.half), out=sample(9, torch.float64))
    exact(torch.Tensor.add_, sample(9, torch.half), sample(9, seed=1))


@each("mode", ["trunc", "floor"])
@each("dtype", [torch.uint8, torch.int8, torch.int64, *FLOATS], core=[torch.int64])
def test_rounded_division(mode, dtype):
    divide = partial(torch.div, rounding_mode=mode)
    x, y = sample((40, 1), dtype, -99, 99), sample(40, dtype, seed=1)
    y[y == 0] = 3
    exact(divide, x, y)
    exact(divide, x, 3)
    x, y = special_pairs(dtype, subnormals=False)
    if dtype.is_floating_point:
        within(0, dtype)(divide, x, y)
    else:
        # The CPU traps on the lowest value over -1.
        exact(divide, x[1:], y[y != 0])
        fails(divide, x[1:], y)
        exact(divide, x, y[-1:])


@pytest.mark.core
def test_bad_arguments():
    x, whole = sample((2, 3)), sample((2, 3), torch.int32)
    fails(torch.add, x, sample(4))
    fails(torch.add, whole, whole, alpha=0.5)
    fails(torch.add, x, x, alpha=1j)
    fails(torch.add, x.half(), x.half(), alpha=True)
    fails(torch.Tensor.add_, whole, x)
    fails(torch.Tensor.div_, whole, 2)
    fails(torch.Tensor.mul_, x[0], x)
    fails(torch.mul, x, x, out=whole)
    fails(torch.div, x, x, rounding_mode="up")
    fails(torch.div, x.cfloat(), x, rounding_mode="floor")
    fails(torch.abs, x, out=whole)
