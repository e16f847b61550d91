"""Special functions. Most inputs are spread out, so that neighbours take different branches."""

from collections.abc import Iterator

import torch
from case import Case, in_each_layout
from torch import special

SPREAD = ("erfc", "erfcx", "log_ndtr", "gammaln", "digamma", "i0", "i1e", "bessel_j0", "airy_ai")


def spread(*matrices: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return tuple((matrix - 0.75) * 16 for matrix in matrices)


def positive(*matrices: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return tuple((matrix - 0.4) * 16 for matrix in matrices)


def cases() -> Iterator[Case]:
    yield from in_each_layout("erf", torch.erf)
    for name in SPREAD:
        yield Case(name, getattr(special, name), prepare=spread)
    yield Case("erfinv", torch.erfinv, prepare=lambda x: ((x - 1) * 2,))
    yield Case("polygamma(1)", lambda x: x.polygamma(1), prepare=positive)
    yield Case("zeta", special.zeta, 2, prepare=positive)
    yield Case("igamma", torch.igamma, 2, prepare=positive)
    yield Case("legendre(9)", lambda x: special.legendre_polynomial_p(x, 9))
    yield Case("chebyshev(5)", lambda x: special.chebyshev_polynomial_t(x, 5))
    yield Case("erf", torch.erf, dtype=torch.float64)
    yield Case("gammaln", torch.lgamma, layout="sliced", dtype=torch.bfloat16)
