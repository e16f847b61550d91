"""Sorting, selection, searching and counting, on one long row and on many short ones."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from case import Case


def _rows(length: int) -> Callable[[torch.Tensor], tuple[torch.Tensor]]:
    return lambda x: (x.flatten()[: x.numel() // length * length].view(-1, length),)


def _flat(*matrices: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return tuple(x.flatten() for x in matrices)


def _with_sorted(count: int) -> Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]:
    return lambda x: (x, x.flatten()[:count].sort().values)


def cases() -> Iterator[Case]:
    yield Case("sort", torch.sort, prepare=_flat)
    yield Case("sort", torch.sort, dtype=torch.int64, prepare=_flat)
    yield Case("sort(dim=1)", torch.sort)
    yield Case("sort(dim=0)", partial(torch.sort, dim=0), layout="sliced")
    yield Case("sort of 7 columns", torch.sort, prepare=_rows(7))
    yield Case("topk(50)", partial(torch.topk, k=50), prepare=_flat)
    yield Case("topk(5, dim=1)", partial(torch.topk, k=5), layout="sliced")
    yield Case("topk of a tenth", lambda x: x.topk(len(x) // 10))
    yield Case("median", torch.median)
    yield Case("kthvalue(dim=0)", partial(torch.kthvalue, k=9, dim=0))
    yield Case("nanmedian(dim=1)", partial(torch.nanmedian, dim=1))
    yield Case("quantile(dim=1)", partial(torch.quantile, q=0.3, dim=1))
    yield Case("mode", torch.mode, dtype=torch.int32)
    yield Case("unique", partial(torch.unique, return_inverse=True, return_counts=True))
    yield Case("unique_consecutive", torch.unique_consecutive, dtype=torch.int32)
    yield Case("bucketize into 1000", torch.bucketize, prepare=_with_sorted(1000))
    yield Case("isin 8", torch.isin, dtype=torch.int64, prepare=_with_sorted(8))
    yield Case("bincount", torch.bincount, dtype=torch.int64, prepare=_flat)
    yield Case("histc", torch.histc)
    yield Case("histogram", lambda x, w: torch.histogram(x, 100, weight=w), inputs=2)
