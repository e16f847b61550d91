"""sqrt, exp, log and pow. docs/numerics.md states the bounds that are tested here."""

import math

import torch
from ops.common import agrees, bit_patterns, close, each, exact, fails, within

from torch_ext.testing.operands import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    sample,
    special_pairs,
    special_values,
)

UNARY = [torch.sqrt, torch.rsqrt, torch.exp, torch.log]


def accurate(dtype, ulps=1):
    """The CPU's own float64 answer is up to 1 ULP off."""
    return within(ulps + (dtype == torch.float64), dtype).using(in_float64=True)


@each("fn", UNARY)
@each("dtype", FLOATS, core=[torch.float32])
def test_sweep(fn, dtype, unpacked):
    limit = 1.2 * math.log(torch.finfo(dtype).max)
    ranges = [sample(2**15, dtype, *bounds) for bounds in [(0.5, 2), (-1, 1), (-limit, limit)]]
    values = torch.cat([special_values(dtype), bit_patterns(dtype), *ranges])
    accurate(dtype, 2 if fn is torch.rsqrt else 1)(fn, values)


@each("dtype", FLOATS, core=[torch.float32])
def test_pow_sweep(dtype, unpacked):
    largest = math.log(torch.finfo(dtype).max)
    bases = torch.cat([bit_patterns(dtype).abs(), sample(2**16, dtype, 0.5, 2)])
    # These exponents spread the results over the whole range.
    exponents = sample(len(bases), torch.float64, -largest, largest, seed=1) / bases.double().log()
    accurate(dtype)(torch.pow, bases, exponents.to(dtype))
    accurate(dtype)(torch.pow, sample(999, dtype), sample(999, dtype, seed=1).round())
    accurate(dtype)(torch.pow, *special_pairs(dtype))


@each("dtype", [torch.float32, torch.float64])
def test_representable_powers_are_exact(dtype):
    exact(torch.pow, torch.arange(-15, 16, dtype=dtype)[:, None], torch.arange(7, dtype=dtype))
    exact(torch.pow, 2, torch.arange(-126, 128, dtype=dtype))
    exact(torch.sqrt, torch.arange(4000, dtype=dtype) ** 2)


@each("dtype", FLOATS)
def test_pow_with_scalars(dtype):
    x = torch.cat([special_values(dtype, subnormals=False), sample(92, dtype, 0, 9)])
    x = x[x.abs() != torch.finfo(dtype).smallest_normal]
    for scalar in (0, 1, 2, 3, -1, -2, 0.5, -0.5, 5, 1.7, -2.5, True, math.inf, math.nan):
        within(2, dtype)(torch.pow, x, scalar)
        within(2, dtype)(torch.pow, scalar, x)
    within(0, dtype)(torch.Tensor.pow_, x, 2)


@each("dtype", INTEGERS, core=[torch.int64])
def test_integer_powers(dtype):
    exact(torch.pow, *special_pairs(dtype))
    x = special_values(dtype)
    exact.over(torch.pow, [(x, 0), (x, 1), (x, 2), (x, 7), (3, x)])
    agrees(torch.pow, x, 300)
    fails(torch.pow, x, -1)
    close(torch.pow, sample(9, dtype), 0.5)


@each("fn", UNARY)
def test_integers_become_floats(fn):
    close(fn, sample(9, torch.int64))
    close(fn, sample(9, torch.bool))
    fails(fn, sample(9), out=sample(9, torch.int32))


@each("dtype", COMPLEXES, core=[torch.complex64])
def test_complex(dtype):
    z = torch.cat(
        [sample(999, dtype), sample(999, dtype, 0.6, 0.8), sample(99, dtype, -1e-9, 1e-9)]
    )
    for fn in UNARY:
        accurate(dtype, 4)(fn, z)
    for fn in (torch.sqrt, torch.exp, torch.log):
        accurate(dtype, 4)(fn, special_values(dtype))
    accurate(dtype, 4)(torch.exp, sample(999, dtype.to_real(), -1e9, 1e9) * 1j)
    accurate(dtype, 32)(torch.pow, z[:999], sample(999, dtype, -2, 2, seed=1))
    finite = special_values(dtype)[special_values(dtype).isfinite()]
    accurate(dtype, 32)(torch.pow, finite[:, None], finite)
    for scalar in (2, 3, -1, 0.5, 1.5, 1j):
        accurate(dtype, 16)(torch.pow, z[:999], scalar)
