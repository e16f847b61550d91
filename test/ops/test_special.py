"""The special functions. mpmath judges their accuracy, because the CPU's is often worse."""

import math

import pytest
import torch
from mpmath import mp
from ops.common import agrees, bit_patterns, close, each, exact, fails, within
from ops.special_accuracy import FLOATS, FUNCTIONS
from torch import special

from torch_ext.device import get_device_properties
from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample, special_values

INF, NAN = math.inf, math.nan
BY_NAME = {function.name: function for function in FUNCTIONS}
UNARY = [name for name in BY_NAME if name not in ("zeta", "gammainc", "gammaincc")]
CHEBYSHEV = [f"chebyshev_polynomial_{kind}" for kind in "tuvw"]
LONG = ["legendre_polynomial_p", "laguerre_polynomial_l"]
POLYNOMIALS = [
    *CHEBYSHEV,
    *(f"shifted_{name}" for name in CHEBYSHEV),
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    *LONG,
]

roughly = close.using(rtol=1e-4, atol=1e-6)


def grid(first, second, dtype=torch.float32):
    return torch.tensor(first, dtype=dtype)[:, None], torch.tensor(second, dtype=dtype)


@each("name", BY_NAME, core=["erf", "gammaln", "gammaincc", "bessel_y1"])
def test_accuracy(name):
    for dtype in FLOATS if get_device_properties().capabilities["float64"] else [torch.float32]:
        [(error, arguments)] = BY_NAME[name].errors(dtype, 40, [DEVICE])
        assert error <= BY_NAME[name].ulps, (dtype, arguments)


@each("fn", [torch.erf, torch.erfc], core=[torch.erfc])
def test_error_functions_over_the_whole_range(fn, tuning):
    x = torch.cat([special_values(), bit_patterns(torch.float32), sample(2**17, low=-4, high=10)])
    within(3, torch.float32).using(in_float64=True)(fn, x[~(x.abs() < 1.2e-38)])


@each("name", UNARY)
@each("dtype", FLOATS)
def test_poles_and_limits(name, dtype):
    x = [0.0, -0.0, 1, 2, -0.5, 1000, INF, -INF, NAN] + [-1, -2] * (name != "polygamma(1)")
    roughly(BY_NAME[name].call or getattr(special, name), torch.tensor(x, dtype=dtype))


def test_exact_values():
    exact(torch.lgamma, torch.tensor([1.0, 2.0, 0.0, -3.0, -1e30]))
    exact(torch.erf, torch.tensor([0.0, -0.0, 4.0, -30.0, 3e38]))
    exact(special.ndtri, torch.tensor([0.0, 0.5, 1.0]))
    assert torch.zeros(1, device=DEVICE).i0().item() == 1
    assert torch.tensor([-1.0, -7.0], device=DEVICE).polygamma(1).tolist() == [INF, INF]


@each("fn", [torch.lgamma, special.ndtri, special.bessel_y0, special.modified_bessel_k0])
def test_subnormal_arguments(fn):
    close(fn, torch.tensor([1e-45, 1e-41, 1e-38, -1e-41]))


@each("fn", [special.zeta, torch.igamma, torch.igammac])
@each("dtype", FLOATS)
def test_poles_and_limits_of_two_arguments(fn, dtype):
    first = [0, 0.5, 1, 2, 3, 4.5, 30, -1, -INF, NAN] + [INF] * (fn is not special.zeta)
    roughly(fn, *grid(first, [0, 0.25, 1, 30, 1e4, -2, -2.25, -40.75, INF, -INF, NAN], dtype))


def test_zeta_far_left_of_zero():
    roughly.using(in_float64=True)(special.zeta, *grid([2, 3, 6], [-200_000.25]))


@each("a", [1e4, 1e7, 1e12, 1e30])
def test_incomplete_gamma_of_large_arguments(a):
    """The cube root of a gamma variable is normal, with an error below 0.01 / a."""
    a = torch.tensor(a)
    x = a + torch.linspace(-4, 4, 33) * a.sqrt()
    wide = a.double()
    z = (((x - wide.view(1)) / wide).log1p().div(3).expm1() + 1 / (9 * wide)) * (9 * wide).sqrt()
    result = torch.igamma(a.to(DEVICE), x.to(DEVICE)).cpu()
    torch.testing.assert_close(result.double(), special.ndtr(z), rtol=0, atol=1e-6)


@each("name", POLYNOMIALS, core=[CHEBYSHEV[2]])
def test_polynomials(name):
    fn = getattr(special, name)
    degrees = [*range(-2, 10), -0.5, 2.9, 32, 33, 34, 127, 513, INF, -INF, NAN]
    x = [*sample(20, low=-1.1, high=1.1).tolist(), 0, 1, -1, 0.5, 2, -9, 1e5, INF]
    close.using(rtol=1e-9, atol=1e-9)(fn, *grid(x, degrees, torch.float64))
    roughly(fn, *grid([0, 1, -1, 0.5, -0.75, 3, 1e20, INF], [*range(-1, 7), 1e30]))
    # The CPU returns an uninitialised value here.
    assert fn(torch.tensor(NAN, device=DEVICE), 5).isnan()


@each("name", CHEBYSHEV, core=[CHEBYSHEV[0]])
def test_chebyshev_of_any_degree(name):
    x = [0.3, -0.9, 1, -1, 1 + 2**-40, -1 - 2**-40, 1.5]
    close.using(rtol=1e-5, atol=1e-6)(
        getattr(special, name), *grid(x, [1e6, 1e6 + 1], torch.float64)
    )


@each("name", LONG, core=LONG)
def test_long_recurrences(name):
    """Enough elements to be packed, if they were: the steps of a packet would add up."""
    fn = getattr(special, name)
    degrees = torch.zeros(5000, dtype=torch.float64)
    degrees[:16] = 32768
    close(fn, sample(5000, torch.float64, 0, 1), degrees)
    exact(fn, torch.tensor([float(name == LONG[0]), 1e9]), 10**6)
    with pytest.raises(RuntimeError, match=name.split("_")[0]):
        fn(torch.tensor([0.5], device=DEVICE), 32769).cpu()


@each("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(dtype):
    x = sample(99, dtype, 0.1, 9)
    for fn in (torch.erf, torch.lgamma, special.i1, lambda x: x.polygamma(3)):
        within(1, dtype).using(in_float64=True)(fn, x)
    for fn in (special.erfcx, special.bessel_j0, lambda x: special.zeta(x, x)):
        fails(fn, x)


def test_forms():
    x = sample((5, 7), low=2, high=9)
    close(torch.lgamma, sample(9, torch.int32, 1, 9))
    close(torch.Tensor.polygamma_, x.t(), 2)
    close(torch.mvlgamma, x, 3, out=torch.empty(7, 5).t())
    close.over(special.zeta, [(x, 2), (3, x), (x[:, :1], x[0]), (x[:0], 2)])
    fails(torch.polygamma, -1, x)
    fails(torch.digamma, x.to(torch.complex64))
    agrees(torch.igamma, x.long(), x.long())
    for fn in (torch.erfc, torch.lgamma, torch.digamma, special.i1e, special.log_ndtr):
        roughly.using(gradients=True)(fn, x)


@each("length", [0, 1, 2, 9, 5000])
@each("periodic", [False, True])
def test_kaiser_window(length, periodic):
    for beta in (0.0, 12.0, -3.0):
        close.using(in_float64=True)(torch.kaiser_window, length, periodic, beta, device=DEVICE)


def test_kaiser_window_does_not_overflow():
    window = torch.kaiser_window(11, False, 200.0, device=DEVICE).tolist()
    assert window[5] == 1
    assert window[2] == pytest.approx(float(mp.besseli(0, 160) / mp.besseli(0, 200)), 1e-5, 0)


@each("fn", [special.hermite_polynomial_h, special.hermite_polynomial_he])
def test_hermite_near_its_roots(fn):
    """There the terms cancel, and leave one rounding of a product."""
    roots = torch.tensor([2.2665806, 3.1909932, 3.2054290, 4.5127459])
    x = roots[:, None] + torch.linspace(-1e-3, 1e-3, 50)
    close(fn, x, 9)


def test_xlog1py():
    close(special.xlog1py, *grid([0, -2, 1e30, INF, NAN], [0, 1e-30, 3, -1, -2, INF, NAN]))
