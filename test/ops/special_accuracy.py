"""Measures the special functions against mpmath, and prints their table for docs/numerics.md."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
from mpmath import mp
from torch import special

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

FLOATS = (torch.float32, torch.float64)


def even(low, high):
    return lambda count, dtype: sample(count, dtype, low, high)


def spread(low=None, high=None):
    """Evenly in the logarithm, by default over the whole normal range."""

    def draw(count, dtype):
        limits = torch.finfo(dtype)
        ends = (math.log(low or 2 * limits.smallest_normal), math.log(high or limits.max / 2))
        return sample(count, torch.float64, *ends, seed=1).exp().to(dtype)

    return draw


def near_one(count, dtype):
    return 1 - spread(torch.finfo(dtype).eps, 1)(count, dtype)


def times_log_max(low, high, power=1):
    """For functions whose range grows with the dtype's."""

    def draw(count, dtype):
        return sample(count, dtype, low, high) * math.log(torch.finfo(dtype).max) ** power

    return draw


def pairs(first, second):
    return lambda count, dtype: torch.stack([first(count, dtype), second(count, dtype).flip(0)])


def around_the_mean(count, dtype):
    a = spread(8, 3000)(count, dtype)
    return torch.stack([a, (a + sample(count, dtype, -3, 3) * a.sqrt()).abs()])


@dataclass(frozen=True)
class Function:
    name: str
    ulps: float  # The bound that the tests hold it to.
    truth: Callable
    ranges: list
    # Near a zero, an error counts in ULPs of this instead of the result.
    size: Callable = lambda *arguments: 0
    call: Callable | None = None

    def __str__(self):
        return self.name

    def errors(self, dtype, count, devices):
        """The largest error on each device, over `count` inputs from each range."""
        inputs = torch.atleast_2d(torch.cat([draw(count, dtype) for draw in self.ranges], -1))
        call = self.call or getattr(special, self.name)
        results = [call(*inputs.to(device)).tolist() for device in devices]
        limits = torch.finfo(dtype)
        worst = [(0, None)] * len(devices)
        with mp.workdps(30):
            for arguments, *got in zip(inputs.T.tolist(), *results, strict=True):
                truth = self.truth(*map(mp.mpf, arguments))
                size = max(abs(truth), self.size(*arguments))
                if not limits.smallest_normal <= size <= limits.max:
                    continue
                unit = mp.ldexp(limits.eps, mp.frexp(size)[1] - 1)
                for k, value in enumerate(got):
                    error = math.inf if math.isnan(value) else float(abs(value - truth) / unit)
                    worst[k] = max(worst[k], (error, arguments), key=lambda pair: pair[0])
        return worst


def erfc(x):
    return mp.erfc(x) if x < 1e9 else mp.exp(-x * x) * erfcx(x)


def erfcx(x):
    return mp.erfc(x) * mp.exp(x * x) if x < 1e3 else mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)


def log_ndtr(x):
    t = x / mp.sqrt(2)
    return mp.log1p(-erfc(t) / 2) if x > 0 else mp.log(erfcx(-t) / 2) - t * t


def ndtri(p):
    if p > 0.01:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    return mp.findroot(lambda x: log_ndtr(x) - mp.log(p), -mp.sqrt(-2 * mp.log(p)))


def zeta(s, q):
    with mp.workdps(30 + int(s * mp.log10(1 + abs(q)))):  # mpmath's error is absolute.
        return mp.zeta(s, q).real


def incomplete(upper):
    return lambda a, x: mp.gammainc(a, *((x, mp.inf) if upper else (0, x)), regularized=True)


def polygamma(n):
    return Function(
        f"polygamma({n})",
        6,
        lambda x: (-1) ** (n + 1) * mp.factorial(n) * zeta(n + 1, x),
        [even(0, 12), spread(1e-4, 1e6), even(-12, 0)],
        size=lambda x: (x < 0) * math.factorial(n) * 2 ** (n + 1),
        call=lambda x: torch.polygamma(n, x),
    )


def bessels(n):
    def amplitude(x):
        return (x > 0.5) / math.sqrt(x + 1)

    def scaled(function, sign):
        return lambda x: function(n, x) * mp.exp(sign * x)

    def k(n, x):
        return mp.sqrt(mp.pi) * (2 * x) ** n * mp.exp(-x) * mp.hyperu(n + 0.5, 2 * n + 1, 2 * x)

    waves, growing = [even(0, 12), spread()], [even(0, 12), spread(high=1), times_log_max(0, 1.1)]
    return [
        Function(f"bessel_j{n}", 5, lambda x: mp.besselj(n, x), waves, amplitude),
        Function(f"bessel_y{n}", 6, lambda x: mp.bessely(n, x), waves, amplitude),
        Function(f"i{n}", 5, lambda x: mp.besseli(n, x), growing),
        Function(f"i{n}e", 5, scaled(mp.besseli, -1), waves),
        Function(f"modified_bessel_k{n}", 5, lambda x: k(n, x), [even(0, 2), *growing]),
        Function(f"scaled_modified_bessel_k{n}", 5, scaled(k, 1), [even(0, 2), spread()]),
    ]


GAUSSIAN = [even(-2, 2), times_log_max(-1, 1, 0.5), spread()]
GAMMA = [even(0, 3), even(0, 20), spread(), even(-20, 0)]
INCOMPLETE = [pairs(even(0, 2), even(0, 3)), pairs(even(0, 12), even(0, 12)), around_the_mean]
FUNCTIONS = [
    Function("erf", 3, mp.erf, [even(-5, 5), *GAUSSIAN]),
    Function("erfc", 4, erfc, GAUSSIAN),
    Function("erfcx", 4, erfcx, GAUSSIAN),
    Function("erfinv", 4, mp.erfinv, [even(-1, 1), near_one, spread(high=1)]),
    Function("ndtri", 5, ndtri, [even(0, 1), near_one, spread(high=1)]),
    Function("log_ndtr", 4, log_ndtr, [even(-5, 5), times_log_max(-3, 1.5, 0.5)]),
    Function("entr", 2, lambda x: -x * mp.log(x), [even(0, 2), spread()]),
    Function("gammaln", 5, lambda x: mp.loggamma(x).real, GAMMA, lambda x: 4 * (x < 0)),
    Function("digamma", 6, mp.digamma, GAMMA, lambda x: 2 * (x < 0)),
    *map(polygamma, (1, 2, 5)),
    Function("zeta", 6, zeta, [pairs(even(1, 9), even(0, 9)), pairs(even(1, 3), spread(1, 1e9))]),
    Function("gammainc", 70, incomplete(upper=False), INCOMPLETE),
    Function("gammaincc", 20, incomplete(upper=True), INCOMPLETE),
    *bessels(0),
    *bessels(1),
    Function("spherical_bessel_j0", 4, mp.sinc, [even(-12, 12), spread()]),
    Function(
        "airy_ai",
        6,
        mp.airyai,
        [even(-4, 4), even(-1000, 0), times_log_max(0, 1.3, 2 / 3)],
        lambda x: (x < 0) * 0.5 / (1 + abs(x)) ** 0.25,
    ),
]

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for function in FUNCTIONS:
        errors = [e for dtype in FLOATS for e, _ in function.errors(dtype, count, (DEVICE, "cpu"))]
        print(
            f"| `{function}` |",
            " | ".join(f"{e:.1f}" if e < 100 else f"{e:.0e}" for e in errors),
            "|",
        )
