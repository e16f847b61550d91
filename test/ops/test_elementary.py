"""The elementary functions. docs/numerics.md states the bounds that are tested here."""

import math

import numpy as np
import pytest
import torch
from ops.common import beyond_the_cpu, close, each, exact, fails, normal_patterns, within

from torch_ext._native import C
from torch_ext.testing.operands import COMPLEXES, sample, special_pairs, special_values

NAMES = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp2 expm1 log2 log10 log1p"
UNARY = [getattr(torch, name) for name in NAMES.split()] + [torch.sigmoid]
BINARY = [torch.atan2, torch.hypot]
FULL = [torch.float32, torch.float64]


def in_long_double(fn):
    """The CPU is no reference here: its sinh and cosh overflow early."""
    name = fn.__name__
    if name == "sigmoid":
        return lambda x: 1 / (1 + np.exp(-x))
    return getattr(np, "arc" + name[1:] if name.startswith("a") else name)


def accurate(fn, *args):
    def reference(*arrays):
        wide = (x.astype(np.result_type(x, np.longdouble)) for x in arrays)
        return in_long_double(fn)(*wide).astype(np.result_type(arrays[0], np.float64))

    within(4, args[0].dtype).using(reference=reference)(fn, *args)


def sweep(dtype, seed=0, count=2**15):
    bounds = (1, 3, 1.1 * math.log(torch.finfo(dtype).max), 7000)
    ranges = [sample(count // 8, dtype, -bound, bound, seed) for bound in bounds]
    anywhere = normal_patterns(dtype, count // 2, seed)
    return torch.cat([special_values(dtype, subnormals=False), anywhere, *ranges])


@pytest.fixture
def refined():
    C.tune(["class=gpu"])
    yield
    C.tune([])


@each("fn", UNARY, core=[torch.sin, torch.asin, torch.tanh, torch.log1p, torch.expm1])
@each("dtype", FULL)
def test_sweep(fn, dtype, unpacked):
    if fn in (torch.sinh, torch.cosh):
        beyond_the_cpu(dtype)
    accurate(fn, sweep(dtype))


@each("fn", [torch.tan, torch.asin, torch.tanh, torch.asinh])
def test_sweep_as_a_gpu_runs_it(fn, refined):
    accurate(fn, sweep(torch.float32)[: 2**15])


@each("fn", [torch.sin, torch.cos, torch.tan], core=[torch.tan])
@each("dtype", FULL)
def test_angles_beside_the_zeros(fn, dtype, unpacked):
    counts = torch.cat([torch.arange(2**14), torch.arange(2**14) * 8191])
    # Of all floats and doubles, these lie nearest to a multiple of pi/2.
    nearest = 16367173 * 2.0**72 if dtype == torch.float32 else 6381956970095103 * 2.0**797
    angles = torch.cat([counts.double() * (math.pi / 2), torch.tensor([nearest], dtype=dtype)])
    accurate(fn, angles.to(dtype))


def test_huge_and_ordinary_angles_share_a_packet():
    angles = sample(2**17 + 5)
    angles[::37] *= 1e12
    accurate(torch.sin, angles)


@each("fn", BINARY)
@each("dtype", FULL, core=[torch.float32])
def test_binary_sweep(fn, dtype, unpacked):
    accurate(fn, sweep(dtype), sweep(dtype, seed=1))
    accurate(fn, *special_pairs(dtype, subnormals=False))


@each("dtype", FULL)
def test_powers_of_the_base_are_exact(dtype, unpacked):
    whole = torch.arange(-126, 128, dtype=dtype)
    exact(lambda x: x.exp2().log2(), whole)
    exact(torch.log10, torch.tensor([10.0**k for k in range(11)], dtype=dtype))


@each("fn", UNARY)
def test_complex(fn, unpacked):
    dtype = torch.complex64
    z = torch.cat([sample(999, dtype, -bound, bound) for bound in (1e-6, 1, 3)])
    # exp2 rounds its angle first, and sigmoid has poles.
    ulps = 64 if fn is torch.sigmoid else 6
    within(ulps, dtype).using(in_float64=True)(fn, z)
    z = special_values(dtype)
    # The CPU's sigmoid is NaN there, and ours is the limit, 0.
    z = z[z.real != -math.inf] if fn is torch.sigmoid else z
    close.using(signed_zeros=False)(fn, z)


@each("fn", [torch.asin, torch.acos, torch.atan, torch.asinh, torch.acosh, torch.atanh])
def test_branch_cuts_follow_the_sign_of_zero(fn, unpacked):
    parts = torch.cartesian_prod(torch.tensor([0.0, -0.0]), torch.tensor([-1e30, -2, 0.5, 2, 1e30]))
    accurate(fn, torch.view_as_complex(torch.cat([parts, parts.flip(1)])))


@each("dtype", COMPLEXES)
def test_complex_parts_stay_finite_where_the_modulus_does_not(dtype, unpacked):
    z = torch.tensor([complex(math.log(torch.finfo(dtype).max) + 0.9, math.pi / 4)], dtype=dtype)
    for fn in (torch.cosh, torch.tanh):
        accurate(fn, z)


@each("fn", [torch.logaddexp, torch.logaddexp2, torch.xlogy])
def test_logarithms_of_special_pairs(fn):
    close.using(signed_zeros=False)(fn, *special_pairs(subnormals=False))


def test_logit_does_not_cancel_around_one_half():
    p = torch.cat([sample(999, low=0, high=1), 0.5 + sample(999) * 1e-6])
    within(4, p.dtype).using(in_float64=True)(torch.logit, p)
    for eps in (None, 0.2, 0.6):
        close.using(gradients=True)(torch.logit, torch.arange(-2, 11) / 8, eps)


def test_refusals():
    fails(torch.atan2, sample(3, torch.complex64), sample(3, torch.complex64))
    fails(torch.hypot, sample(3, torch.int32), sample(3, torch.int32))
    fails(torch.polar, sample(3, torch.float16), sample(3, torch.float16))
    fails(torch.sin, sample(3), out=sample(3, torch.int64))
