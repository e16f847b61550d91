"""Ascend's two rules of equality. Each yields the ways in which two values differ."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from numbers import Number
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

Array = npt.NDArray[Any]

_NUMERIC = (torch.Tensor, np.ndarray, np.number, np.bool_, Number)
_HALVES = ("float16", "bfloat16", "complex32")


def _as_array(value: Any) -> Array:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    tensor = value.detach().cpu()
    tensor = tensor if tensor.layout == torch.strided else tensor.to_dense()
    # NumPy has no bfloat16, float8 or complex32.
    if tensor.is_floating_point() and tensor.itemsize < 4 and tensor.dtype != torch.float16:
        tensor = tensor.float()
    elif tensor.dtype == torch.complex32:
        tensor = tensor.to(torch.complex64)
    return tensor.numpy(force=True)


def _dtype_name(value: Any) -> str:
    dtype = value.dtype if isinstance(value, torch.Tensor) else np.asarray(value).dtype
    return str(dtype).removeprefix("torch.")


def _errors(x: Array, y: Array) -> tuple[Array, Array]:
    """The absolute and relative errors of the unequal elements: NaN where only one side is NaN."""
    unequal = x != y
    x, y = x[unequal], y[unequal]
    both_nan = (x != x) & (y != y)
    x, y = x[~both_nan], y[~both_nan]
    wide = np.result_type(x, y, np.float64)
    with np.errstate(all="ignore"):
        absolute = np.abs(x.astype(wide) - y.astype(wide))
        if x.dtype.kind in "iu" and y.dtype.kind in "iu":
            absolute = np.maximum(absolute, 1)  # A double cannot tell large neighbours apart.
        size = np.maximum(np.abs(x.astype(wide)), np.abs(y.astype(wide)))
        return absolute, np.where(np.isinf(absolute), np.inf, absolute / size)


def _pairs(x: Iterable[Any], y: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    """The two lengths, then the items."""
    xs, ys = list(x), list(y)
    yield f"length {len(xs)}", f"length {len(ys)}"
    yield from zip(xs, ys, strict=False)


def beyond_share(x: Any, y: Any, prec: float, prec16: float, same_dtype: bool) -> Iterator[str]:
    """More than a share p of the elements is off by over p, both absolutely and relatively."""
    if isinstance(x, str) or isinstance(y, str):
        yield from beyond_distance(x, y, 0, same_dtype)
        return
    if isinstance(x, Sequence) and isinstance(y, Sequence):
        for a, b in _pairs(x, y):
            yield from beyond_share(a, b, prec, prec16, same_dtype)
        return
    if isinstance(x, torch.Tensor) and isinstance(y, Sequence):
        y = torch.tensor(y, dtype=x.dtype)
    if isinstance(y, torch.Tensor) and (isinstance(x, Sequence) or not same_dtype):
        x = torch.as_tensor(x, dtype=y.dtype)

    a, b, dtype = _as_array(x), _as_array(y), _dtype_name(y)
    if a.shape != b.shape:
        yield f"shapes differ: {a.shape} and {b.shape}"
    elif _dtype_name(x) != dtype:
        yield f"dtypes differ: {_dtype_name(x)} and {dtype}"
    else:
        p = 0 if dtype == "bool" else prec16 if dtype in _HALVES else prec
        absolute, relative = _errors(a, b)
        off = int(min((absolute > p).sum(), (relative > p).sum()))
        if np.isnan(absolute).any():
            yield "NaN positions differ"
        elif off > p * a.size:
            yield f"{off} of {a.size} elements are off by over {p}, the worst by {absolute.max()}"


def _numeric_distance(x: Any, y: Any, prec: float, same_dtype: bool) -> Iterator[str]:
    a, b = _as_array(x), _as_array(y)
    tensors = isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)
    if tensors and a.dtype == np.float32 and b.dtype == np.float64:
        b = b.astype(a.dtype)
    if a.shape != b.shape and (tensors or not a.size == b.size == 1):
        yield f"shapes differ: {a.shape} and {b.shape}"
    elif tensors and same_dtype and x.dtype != y.dtype:
        yield f"dtypes differ: {x.dtype} and {y.dtype}"
    else:
        absolute, _ = _errors(a, b.reshape(a.shape))
        if not (absolute <= prec).all():
            yield f"values differ by up to {absolute.max()}, which is over {prec}"


def beyond_distance(x: Any, y: Any, prec: float, same_dtype: bool) -> Iterator[str]:
    """Some element is off by over `prec`. Containers are compared item by item."""
    if isinstance(x, _NUMERIC) and isinstance(y, _NUMERIC):
        yield from _numeric_distance(x, y, prec, same_dtype)
    elif isinstance(x, Mapping) and isinstance(y, Mapping) and x.keys() == y.keys():
        for key in x:
            yield from beyond_distance(x[key], y[key], prec, same_dtype)
    elif _has_items(x) and _has_items(y):
        for a, b in _pairs(x, y):
            yield from beyond_distance(a, b, prec, same_dtype)
    elif not np.array(x == y).all():
        yield f"{x!r} != {y!r}"


def _has_items(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes | Set | Mapping)
