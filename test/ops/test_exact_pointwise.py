"""Remainders, bit operators, clamps and the parts of floats: those whose results are exact."""

import math

import numpy as np
import pytest
import torch
from ops.common import (
    beyond_the_cpu,
    bit_patterns,
    close,
    each,
    exact,
    fails,
    normal_patterns,
    within,
)

from torch_ext.testing.operands import FLOATS, sample, special_pairs, special_values

FULL = [torch.float32, torch.float64]
WIDTHS = [torch.uint8, torch.int16, torch.int64]
# The CPU's choice between +0 and -0 depends on an element's position.
any_zero = exact.using(signed_zeros=False)


@each("dtype", FULL, core=[torch.float32])
def test_fmod_at_any_quotient(dtype, unpacked):
    beyond_the_cpu(dtype)  # It gives NaN where the quotient overflows.
    check = within(0, dtype).using(reference=np.fmod)
    check(torch.fmod, normal_patterns(dtype, 2**12), normal_patterns(dtype, 2**12, seed=1))
    check(torch.fmod, *special_pairs(dtype, subnormals=False))
    divisors = sample(2**14, dtype)
    for most in (9, 2**21):
        multiples = sample(2**14, dtype, -most, most, seed=1)
        check(torch.fmod, divisors * multiples, divisors)
        check(torch.fmod, divisors * multiples.round(), divisors)


@pytest.mark.core
def test_long_loops_in_long_packets():
    """Old Mesa ends an invocation's loops after 65,535 trips in all."""
    exact(torch.fmod, sample(2**17, torch.float64) * 1e290, 3e-10)
    exact(torch.pow, torch.full((2**17,), 3), 2**63 - 1)


@each("fn", [torch.remainder, torch.floor_divide], core=[torch.remainder])
def test_floored_division_of_floats(fn):
    values = torch.tensor([0, 0.1, 0.25, 1, 7.5, 49, 147, math.inf])
    values = torch.cat([values, -values])
    exact(fn, values[:, None], values)


@each("fn", [torch.fmod, torch.remainder, torch.floor_divide])
@each("dtype", [torch.int8, torch.int64], core=[torch.int64])
def test_integer_division(fn, dtype):
    a, b = special_pairs(dtype)
    # The smallest integer over -1 stops the CPU's process.
    exact(fn, a, b[(b != 0) & (b != -1)])
    fails(fn, a, b)
    exact(fn, a, b[b > 0])


@each("fn", [torch.gcd, torch.lcm], core=[torch.gcd])
def test_euclid_at_its_slowest_on_many_elements(fn):
    fibonacci = [0, 1]
    while fibonacci[-1] < 2**62:
        fibonacci.append(sum(fibonacci[-2:]))
    values = torch.tensor(fibonacci)
    exact(fn, values[:, None], -values)
    exact(fn, values[-1].repeat(2**17), values[-2].repeat(2**17))


@each("dtype", WIDTHS, core=[torch.int64])
def test_shifts_by_any_count(dtype):
    counts = torch.cat([torch.arange(-3, 68).to(dtype), special_values(dtype)])
    for fn in (torch.bitwise_left_shift, torch.bitwise_right_shift):
        exact(fn, special_values(dtype)[:, None], counts)
    exact(lambda x: (x << 3, x >> 2, x.clone().__ilshift__(x), ~x), special_values(dtype))


def test_logical_operators_see_subnormals_and_nan_as_true():
    for fn in (torch.logical_or, torch.logical_xor):
        exact(fn, *special_pairs())
    exact(torch.logical_not, special_values(torch.complex64))
    exact(torch.logical_not, sample(5, torch.bool), out=sample(5))
    exact(torch.bitwise_not, sample(5, torch.bool))


@each("fn", [torch.maximum, torch.minimum, torch.fmax, torch.fmin, torch.heaviside])
@each("dtype", [torch.float32, torch.int64], core=[torch.float32])
def test_extrema(fn, dtype):
    any_zero(fn, *special_pairs(dtype))


def test_clamp():
    x, column = special_values(), special_values()[:, None]
    bounds = [(-1, 2), (2, -1), (None, 0.5), (0.5, None), (math.nan, 1), (0, math.nan)]
    any_zero.over(torch.clamp, [(x, *pair) for pair in bounds])
    any_zero.over(torch.clamp, [(x, column, column[:, None]), (x, None, column), (x, column, None)])
    exact(torch.clamp, special_values(torch.int64), -(2**62) - 1, 2**62 + 1)
    exact(torch.clamp, sample(9, torch.int32), 0.5)
    fails(torch.clamp, x, None, None)
    fails(torch.Tensor.clamp_, sample(9, torch.int32), 0.5)


@each("dtype", FLOATS, core=[torch.float32])
def test_parts_of_floats(dtype, unpacked):
    x = torch.cat([special_values(dtype), bit_patterns(dtype)])
    exact(torch.frexp, x[x.isfinite()])
    exact(torch.nextafter, x, x.flip(0))
    exact(torch.nextafter, *special_pairs(dtype))
    exact(torch.nan_to_num, x)
    exact(lambda a, b: a.copysign(b), x, torch.tensor([[-0.0], [0.0]], dtype=dtype))


def test_classes_of_floats():
    for fn in (torch.signbit, torch.isposinf, torch.isneginf, torch.sign, torch.angle):
        exact(fn, special_values())
    exact(torch.nan_to_num, special_values(torch.complex64), 1, 2, -1e300)
    exact(torch.conj_physical, special_values(torch.complex64))


@each("dtype", FULL, core=[torch.float64])
def test_ldexp_crosses_the_whole_range(dtype, unpacked):
    x = torch.cat([special_values(dtype), bit_patterns(dtype, 64)])
    shifts = torch.arange(-2200, 2200, 3, dtype=torch.int32)
    exact(torch.ldexp, x[:, None], shifts)


def test_compounds():
    a, b, c = (sample((3, 5), seed=seed) for seed in range(3))
    for weight in (0, 1):
        exact(torch.lerp, a * 1e9, b, weight)
    close(torch.lerp, a, b, c / 9)
    close(torch.addcdiv, a, b, c, value=0.3)
    exact(torch.addcmul, a.long() + 2**60, b.long(), c.long(), value=2**40)
    fails(torch.addcdiv, a.long(), b.long(), c.long())
