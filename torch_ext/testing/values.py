"""How far two tensors' values are apart, and whether that is too far."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from torch_ext.testing.arguments import names_of

# (rtol, atol), as in torch.testing. The float8 dtypes must be equal.
_DEFAULTS = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
}


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """An element may be off by atol + rtol * |expected| + ulps * its unit in the last place.

    With none of the three given, the dtype's defaults apply. Otherwise the others are 0.
    Integers and booleans must always be equal.
    """

    rtol: float | None = None
    atol: float | None = None
    ulps: float | None = None
    exact: bool = False
    signed_zeros: bool = True

    def __post_init__(self) -> None:
        if self.exact and (self.rtol or self.atol or self.ulps):
            raise ValueError("exact=True excludes rtol, atol and ulps")

    def _allowed(self, size: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        rtol, atol = self.rtol or 0, self.atol or 0
        if not self.exact and (self.rtol, self.atol, self.ulps) == (None, None, None):
            rtol, atol = _DEFAULTS.get(dtype, (0, 0))
        return atol + rtol * size + (self.ulps * _ulp(size, dtype) if self.ulps else 0)

    def mismatch(
        self, actual: torch.Tensor, expected: torch.Tensor, slack: float = 0
    ) -> str | None:
        """Describes the worst element beyond the tolerance plus `slack`.

        `expected` may have a wider dtype.
        """
        if actual.shape != expected.shape:
            return f"shape {tuple(actual.shape)}, expected {tuple(expected.shape)}"
        actual, expected = _plain(actual), _plain(expected)
        if actual.dtype == expected.dtype and torch.equal(_bytes(actual), _bytes(expected)):
            return None
        if not (actual.is_floating_point() or actual.is_complex()):
            wrong = actual != expected.to(actual.dtype)
            if not wrong.any():
                return None
            error = (actual.double() - expected.double()).abs()
            return _describe(actual, expected, wrong, error, "")

        dtype = actual.dtype.to_real()
        got, want = _parts(actual), _parts(expected.to(_widest(actual)))
        rounded = want.to(dtype).double()
        same = (got == rounded) | (got.isnan() & want.isnan())
        opposite = (got == 0) & (want == 0) & (got.signbit() != want.signbit()) & self.signed_zeros
        if (same & ~opposite).all():
            return None
        # Both parts of a complex number are judged by the size of the larger.
        size = want.nan_to_num(0, 0, 0).abs().amax(-1, keepdim=True)
        distance = (got - want).abs().nan_to_num(math.inf, math.inf).masked_fill(same, 0)
        wrong = (distance > self._allowed(size, dtype) + slack) | opposite
        if not wrong.any():
            return None
        error = (distance / _ulp(size, dtype)).amax(-1)
        return _describe(actual, expected, wrong.any(-1), error, " ULP")


def largest_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """Among the elements that are finite on both sides."""
    wide = _widest(actual)
    errors = (_plain(actual).to(wide) - _plain(expected).to(wide)).abs().nan_to_num(0, 0)
    return float(errors.max()) if errors.numel() else 0


def as_tensor(value: object) -> torch.Tensor:
    return value if isinstance(value, torch.Tensor) else torch.from_numpy(np.array(value))


def _plain(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.detach()
    tensor = tensor.rename(None) if names_of(tensor) else tensor
    if tensor.is_neg():
        # The CPU resolves both sides, since its complex negation loses the sign of zero.
        return _plain(tensor._neg_view()).neg()
    return tensor.cpu().to_dense().resolve_conj()


def _bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.unsqueeze(-1).view(torch.uint8)


def _widest(tensor: torch.Tensor) -> torch.dtype:
    return torch.complex128 if tensor.is_complex() else torch.float64


def _parts(tensor: torch.Tensor) -> torch.Tensor:
    wide = tensor.to(_widest(tensor))
    return torch.view_as_real(wide) if wide.is_complex() else wide.unsqueeze(-1)


def _ulp(size: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    info = torch.finfo(dtype)
    exponent = torch.frexp(size.clamp(info.smallest_normal, info.max)).exponent
    return torch.exp2(exponent.double() - 1) * info.eps


def _describe(
    actual: torch.Tensor,
    expected: torch.Tensor,
    wrong: torch.Tensor,
    error: torch.Tensor,
    unit: str,
) -> str:
    worst = error.masked_fill(~wrong, -1).argmax()
    index = tuple(map(int, torch.unravel_index(worst, wrong.shape))) if wrong.dim() else ()
    got, want, off = actual[index].item(), expected[index].item(), error[index].item()
    why = "the sign of zero differs" if unit and off == 0 else f"off by {off:.4g}{unit}"
    return (
        f"{int(wrong.sum())} of {wrong.numel()} {actual.dtype} elements differ. The worst is at "
        f"index {index}: {got!r}, expected {want!r} ({why})"
    )
