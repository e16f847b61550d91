"""Gathers, scatters and masks. The indices are random, so they repeat."""

from collections.abc import Callable, Iterator

import torch
from case import Case
from torch import Tensor

Prepare = Callable[[Tensor], tuple[object, ...]]


def _random(high: int, shape: tuple[int, ...], like: Tensor) -> Tensor:
    return torch.randint(high, shape, generator=torch.Generator().manual_seed(0)).to(like.device)


def _elements(dim: int, updates: bool = False) -> Prepare:
    return lambda x: (x, dim, _random(len(x), x.shape, x), *[x.clone()] * updates)


def _slices(dim: int, updates: bool = False) -> Prepare:
    return lambda x: (x, dim, _random(len(x), (len(x),), x), *[x.clone()] * updates)


def _bins(x: Tensor) -> tuple[object, ...]:
    return x.new_zeros(1000), 0, _random(1000, (x.numel(),), x), x.view(-1)


def _points(x: Tensor) -> tuple[object, ...]:
    return x, tuple(_random(len(x), (2, x.numel()), x))


def _tokens(x: Tensor) -> tuple[object, ...]:
    return x, _random(len(x), (len(x),), x), len(x), -1, False


def cases() -> Iterator[Case]:
    for dim in (0, 1):
        yield Case(f"gather(dim={dim})", torch.gather, prepare=_elements(dim))
        yield Case(f"index_select(dim={dim})", torch.index_select, prepare=_slices(dim))
        yield Case(f"scatter_add(dim={dim})", torch.scatter_add, prepare=_elements(dim, True))
        yield Case(f"index_add(dim={dim})", torch.index_add, prepare=_slices(dim, True))
    yield Case("index_select(dim=0)", torch.index_select, layout="sliced", prepare=_slices(0))
    yield Case("scatter(dim=1)", torch.scatter, prepare=_elements(1, True), one_answer=False)
    yield Case("index_copy(dim=0)", torch.index_copy, prepare=_slices(0, True), one_answer=False)
    yield Case("x[i, j]", Tensor.__getitem__, prepare=_points)
    for dtype in (torch.float32, torch.float64):
        yield Case("scatter_add into 1000 bins", torch.scatter_add, dtype=dtype, prepare=_bins)
    backward = torch.ops.aten.embedding_dense_backward
    for dtype in (torch.float32, torch.bfloat16):
        yield Case("embedding backward", backward, dtype=dtype, prepare=_tokens)
    yield Case("masked_fill", torch.masked_fill, prepare=lambda x: (x, x > 1, 0))
    yield Case(
        "masked_select", torch.masked_select, layout="permuted", prepare=lambda x: (x, x > 1)
    )
    yield Case("masked_scatter", torch.masked_scatter, prepare=lambda x: (x, x > 1, x))
    yield Case("nonzero", torch.nonzero, prepare=lambda x: (x > 1,))
