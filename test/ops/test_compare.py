import itertools
import math

import pytest
import torch
from ops.common import agrees, each, exact, fails, in_place

from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import (
    COMPLEXES,
    DTYPES,
    REALS,
    binary,
    layouts,
    logical,
    sample,
    special_pairs,
    special_values,
)

COMPARISONS = [torch.not_equal, torch.eq, torch.lt, torch.le, torch.gt, torch.ge]


@each("dtype", [torch.bool, *REALS], core=[torch.float32, torch.int64])
def test_every_pair_of_special_values(dtype):
    for fn in COMPARISONS:
        exact(fn, *special_pairs(dtype))


@each("dtype", COMPLEXES)
def test_complex_numbers_have_no_order(dtype):
    for fn in COMPARISONS:
        (exact if fn in COMPARISONS[:2] else fails)(fn, *special_pairs(dtype))


@each("fn", COMPARISONS, core=[torch.not_equal])
def test_forms(fn):
    x, y = sample((2, 3), torch.int8, 0, 3).float(), sample(3, torch.int8, 0, 3, seed=1).float()
    for other in (y, 1, OnCpu(torch.tensor(1.0))):
        exact(fn, x, other)
        exact(in_place(fn), x, other)
        exact(fn, x, other, out=torch.empty(0, dtype=torch.bool))
    exact(fn, OnCpu(torch.tensor(1.0)), x)
    fails(fn, x, sample(4))
    fails(in_place(fn), y, x)


@each("dtype", DTYPES)
def test_scalars_are_rounded_as_on_the_cpu(dtype):
    x = special_values(dtype)
    for scalar in (True, -1, 0.1, 2.5, 257, 2**63 - 1, 1e-45, 1e300, math.nan):
        agrees(torch.not_equal, x, scalar)


def test_mixed_dtypes():
    dtypes = [torch.uint8, torch.int8, torch.int64, torch.float16, torch.bfloat16, torch.float32]
    for left, right in itertools.combinations(dtypes, 2):
        exact(torch.le, special_values(left)[:, None], special_values(right))
    exact(torch.not_equal, sample(9, torch.half), sample(9))
    exact(torch.not_equal, sample(9, torch.half), sample(9, torch.float64)[0])
    exact(torch.Tensor.not_equal_, sample(9, torch.half).round(), 5)


def test_broadcasts_and_layouts():
    exact.over(torch.gt, binary())


def test_a_cpu_tensor_with_dimensions_is_refused():
    with pytest.raises(RuntimeError, match="same device"):
        torch.not_equal(sample(3).to(DEVICE), sample(3))


def test_equal_and_isnan():
    x = special_values()
    exact.over(torch.equal, [(x, x), (x[:9], x[:9].clone()), (x[:2], x[:3]), (x[:0], x[:0])])
    exact(torch.isnan, x)
    exact(torch.isfinite, x)


@each("fn", [torch.bitwise_and, torch.bitwise_or, torch.bitwise_xor])
def test_bitwise(fn):
    exact.over(fn, [*logical(), special_pairs(torch.int8), special_pairs(torch.int64)])
    exact(fn, special_values(torch.int32), 0x5A)
    fails(fn, sample(3), sample(3))


def test_logical_and():
    exact.over(torch.logical_and, [*logical(), special_pairs(), special_pairs(torch.complex128)])
    exact(torch.Tensor.logical_and_, special_values(), special_values().flip(0).half())


@each("dtype", DTYPES, core=[torch.float64])
def test_where_moves_bits(dtype):
    x = special_values(dtype)
    exact(torch.where, sample(x.shape, torch.bool), x, x.flip(0))


def test_where_forms():
    mask, x = sample((4, 1), torch.bool), sample((3, 4, 5))
    for view in layouts(x).values():
        exact(torch.where, mask, view, sample(5))
    exact.over(
        torch.where, [(mask, x, 2), (mask, 1.5, x), (mask, 1, 2.5), (mask, x.int(), x.half())]
    )
    exact.over(torch.where, [(OnCpu(torch.tensor(True)), x, -x), (mask, x, OnCpu(sample(())))])
    exact(torch.where, mask, x, -x, out=torch.empty(0))
    exact(torch.where, mask, x, -x, out=x)
    exact(torch.where, mask[:0], x[:, :0], x[:, :0])
    fails.over(torch.where, [(x, x, x), (mask, x, sample(7))])
    fails(torch.where, mask, x, x, out=x.half())
    exact(torch.where, mask, x.half(), -1e9)
    agrees(torch.where, mask, x.to(torch.int8), 1000)
