"""Reductions over all elements and over each dimension."""

from collections.abc import Iterator
from functools import partial

import torch
from case import Case, in_each_layout


def cases() -> Iterator[Case]:
    for name in ("std", "sum", "amax"):
        for dim in ((0, 1), 0, 1):
            yield from in_each_layout(f"{name}(dim={dim})", partial(getattr(torch, name), dim=dim))
    for name in ("var_mean", "mean", "prod", "amin"):
        yield from in_each_layout(name, getattr(torch, name))
    for name in ("all", "any"):
        yield Case(name, getattr(torch, name), dtype=torch.bool)
    for dim in (0, 1):
        narrow = partial(torch.std, dim=dim)
        yield Case(f"std(dim={dim}) of 4 columns", narrow, prepare=lambda x: (x.view(-1, 4),))
    for dtype in (torch.float16, torch.float64):
        yield Case("std", torch.std, dtype=dtype)
        yield Case("sum", torch.sum, dtype=dtype)
