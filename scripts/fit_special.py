"""Writes shaders/lib/fits/, the polynomials behind the special functions. Needs mpmath.

Each is its function's Chebyshev series, cut where the relative error falls below a quarter of the
rounding error of float32 or float64.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mpmath import mp
from numpy.polynomial.polynomial import Polynomial, polyval

Real = Any
FOLDER = Path(__file__).parents[1] / "shaders/lib/fits"
NODES = 40
mp.dps = 50


def truncations(function: Callable[[Real], Real], low: Real, high: Real) -> Iterator[list[Real]]:
    """Ever longer parts of the function's Chebyshev series, as coefficients from the lowest."""
    middle, radius = (low + high) / 2, (high - low) / 2
    angles = [mp.pi * (j + 0.5) / NODES for j in range(NODES)]
    samples = [(angle, function(middle + radius * mp.cos(angle))) for angle in angles]
    x = Polynomial([-middle / radius, 1 / radius])
    total, previous, current = 0 * x, x, x**0
    for k in range(NODES):
        weight = mp.fsum(value * mp.cos(k * angle) for angle, value in samples) / NODES
        total += current * (2 * weight if k else weight)
        previous, current = current, 2 * x * current - previous
        yield list(total.coef)


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    function: Callable[[Real], Real]
    low: float
    high: float
    centred: bool = True  # In powers of the distance from the middle, rather than from zero.
    floor: float = 0  # Where the function is smaller than this, the error is relative to this.

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2 if self.centred else 0.0

    def coefficients(self, bits: int) -> list[Real]:
        shifted = cache(lambda u: self.function(u + self.centre))
        ends = [mp.mpf(self.low) - self.centre, mp.mpf(self.high) - self.centre]
        # Just inside the ends, where a formula may be singular.
        probes = mp.linspace(ends[0] + 1e-9, ends[1] - 1e-9, 30)

        def error(polynomial: list[Real], u: Real) -> Real:
            return abs(polyval(u, polynomial) - shifted(u)) / max(abs(shifted(u)), self.floor)

        for polynomial in truncations(shifted, *ends):
            if all(error(polynomial, u) < 2.0 ** -(bits + 2) for u in probes):
                return polynomial
        raise ValueError(f"{self.name} converges too slowly")

    def glsl(self) -> str:
        table = f"{self.name.upper()}_FIT"
        return (
            f"// {self.meaning}, for t in [{self.low:g}, {self.high:g}].\n"
            + tables(table, self.coefficients(24), self.coefficients(53))
            + f"FIT({self.name}_fit, {table}, {self.centre})\n"
        )


def tables(name: str, single: list[Real], double: list[Real]) -> str:
    def declare(values: list[str]) -> str:
        text = f"const real {name}[] = {{{', '.join(values)}}};"
        return textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)

    floats = declare([f"{float(c):.8e}" for c in single])
    doubles = declare([f"{float(c):.16e}lf" for c in double])
    return f"#if REAL_BITS == 32\n{floats}\n#else\n{doubles}\n#endif\n"


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda t: function(mp.sqrt(t))


def erfcx_excess(t: Real) -> Real:
    x = 3 * t / (1 - t)
    return (x + 0.5) * mp.erfc(x) * mp.exp(x * x) - 0.5


def inverse_erf_ratio(w: Real) -> Real:
    y = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(y) / y


def inverse_erfc_ratio(v: Real) -> Real:
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) + v, mp.sqrt(v)) / mp.sqrt(v)


ERF = [
    Fit("erf", "erf(x) / x at x^2 = t", of_root(lambda x: mp.erf(x) / x), 0, 1, False),
    Fit("erfcx", "(x + 1/2) erfcx(x) - 1/2 at x / (x + 3) = t", erfcx_excess, 0, 1, floor=0.5),
    Fit("erfinv", "erfinv(y) / y at -log(1 - y^2) = t", inverse_erf_ratio, 0, 4.25),
    Fit(
        "erfcinv",
        "x / sqrt(v) at v^(-1/4) = t, where erfc(x) = exp(-v)",
        lambda t: inverse_erfc_ratio(t**-4),
        0.1875,
        0.6875,
    ),
]


def stirling_remainder(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def temme_series(terms: int) -> list[Real]:
    """The series of eta / u, where eta^2 / 2 = u - log(1 + u). Then u du/deta = eta (1 + u)."""
    u = [mp.zero, mp.one]
    for n in range(2, terms + 1):
        u.append((u[n - 1] - sum(j * u[j] * u[n + 1 - j] for j in range(2, n))) / (n + 1))
    inverse = [mp.one]
    for n in range(1, terms):
        inverse.append(-sum(u[j + 1] * inverse[n - j] for j in range(1, n + 1)))
    return inverse


def bernoulli_series(terms: int) -> list[Real]:
    return [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, terms + 1)]


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
GAMMA = [
    Fit("sin_pi", "sin(pi x) / x at x^2 = t", of_root(lambda x: mp.sinpi(x) / x), 0, 0.25, False),
    Fit("lgamma", "lgamma(1 + t) / (t^2 - t)", lambda t: mp.loggamma(1 + t) / (t * t - t), 0, 1),
    Fit(
        "stirling",
        "x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2) at 1 / x^2 = t",
        of_root(lambda r: stirling_remainder(1 / r) / r),
        0,
        1 / 64,
        False,
        floor=1,
    ),
    Fit(
        "digamma",
        "digamma(x) / (x - its root) at x = 1 + t",
        lambda t: mp.digamma(1 + t) / (1 + t - DIGAMMA_ROOT),
        0,
        1,
    ),
    Fit(
        "digamma_tail",
        "x^2 (log(x) - 1 / (2x) - digamma(x)) at 1 / x^2 = t",
        of_root(lambda r: (-mp.log(r) - r / 2 - mp.digamma(1 / r)) / r**2),
        0,
        1 / 64,
        False,
        floor=16,
    ),
]
GAMMA_SERIES = [
    "// The Taylor series of eta / u in eta, where eta^2 / 2 = u - log(1 + u).\n"
    + tables("TEMME_SERIES", temme_series(14), temme_series(32)),
    "// B(2k) / (2k)! from k = 1, where B are Bernoulli's numbers.\n"
    + tables("BERNOULLI_SERIES", bernoulli_series(4), bernoulli_series(9)),
]


def scaled_k(order: Real, x: Real) -> Real:
    """sqrt(2x / pi) exp(x) K(x), which tends to 1. At imaginary x it holds Hankel's P and Q."""
    return (2 * x) ** (order + 0.5) * mp.hyperu(order + 0.5, 2 * order + 1, 2 * x)


def waves(name: str, order: Real, high: float) -> list[Fit]:
    def hankel(t: Real) -> Real:
        return scaled_k(order, -1j / t)

    about = f"Hankel's %s of order {mp.nstr(order, 3)} at 1 / x = t"
    return [
        Fit(f"{name}_p", about % "P(x)", lambda t: hankel(t).real, 0, high),
        Fit(f"{name}_q", about % "x Q(x)", lambda t: hankel(t).imag / t, 0, high, floor=2),
    ]


def bessel_fits(n: int) -> list[Fit]:
    def y_regular(x: Real) -> Real:
        return mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)

    def k_regular(x: Real) -> Real:
        return mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x

    def near(kind: str, meaning: str, f: Callable[[Real], Real], high: float, **more: Any) -> Fit:
        meaning = f"({meaning}) / x" if n else meaning
        return Fit(
            f"{kind}{n}", f"{meaning} at x^2 = t", of_root(lambda x: f(x) / x**n), 0, high, **more
        )

    y_singular = "2/pi (log(x) J1(x) - 1/x)" if n else "2/pi log(x) J0(x)"
    k_singular = "- log(x) I1(x) - 1/x" if n else "+ log(x) I0(x)"
    return [
        near("j", f"J{n}(x)", lambda x: mp.besselj(n, x), 16, floor=0.5),
        near("y", f"Y{n}(x) - {y_singular}", y_regular, 16, floor=0.5),
        *waves(f"hankel{n}", n, 0.25),
        near("i", f"I{n}(x)", lambda x: mp.besseli(n, x), 64, centred=False),
        near("k", f"K{n}(x) {k_singular}", k_regular, 1, centred=False, floor=0.5),
        Fit(
            f"i{n}_tail",
            f"sqrt(x) exp(-x) I{n}(x) at 1 / x = t",
            lambda t: mp.besseli(n, 1 / t) * mp.exp(-1 / t) / mp.sqrt(t),
            0,
            0.125,
        ),
        Fit(
            f"k{n}_tail",
            f"sqrt(x) exp(x) K{n}(x) at 1 / (x + 1) = t",
            lambda t: scaled_k(n, 1 / t - 1) * mp.sqrt(mp.pi / 2),
            0,
            0.5,
        ),
    ]


THIRD = mp.one / 3
AIRY = [
    Fit("airy", "Ai(t)", mp.airyai, -3, 1, floor=0.25),
    Fit(
        "airy_tail",
        "x^(1/4) exp(z) Ai(x) at 1 / (z + 1) = t, where z = 2/3 x^(3/2)",
        lambda t: scaled_k(THIRD, 1 / t - 1) / (2 * mp.sqrt(mp.pi)),
        0,
        0.625,
    ),
    *waves("airy", THIRD, 0.3125),
]


def write(name: str, fits: list[Fit], *series: str) -> None:
    head = '// Written by scripts/fit_special.py.\n#include "lib/fit.glsl"\n'
    (FOLDER / f"{name}.glsl").write_text("\n".join([head, *(f.glsl() for f in fits), *series]))


if __name__ == "__main__":
    write("erf", ERF)
    write("gamma", GAMMA, *GAMMA_SERIES)
    write("bessel", [*bessel_fits(0), *bessel_fits(1), *AIRY])
