"""Scans, and the reductions that keep a position or take a norm."""

from collections.abc import Iterator
from functools import partial

import torch
from case import Case, in_each_layout


def cases() -> Iterator[Case]:
    yield from in_each_layout("cumsum(dim=1)", partial(torch.cumsum, dim=1))
    yield Case("cumsum(dim=0)", partial(torch.cumsum, dim=0))
    for dtype in (torch.float32, torch.int64):
        yield Case("cumsum of all", lambda x: x.view(-1).cumsum(0), dtype=dtype)
    for dim in (0, 1):
        narrow = partial(torch.cumsum, dim=dim)
        yield Case(f"cumsum(dim={dim}) of 4 columns", narrow, prepare=lambda x: (x.view(-1, 4),))
        yield Case(f"max(dim={dim})", partial(torch.max, dim=dim))
    for name in ("cumprod", "cummax", "logcumsumexp", "logsumexp"):
        yield Case(f"{name}(dim=1)", partial(getattr(torch, name), dim=1))
    yield from in_each_layout("argmax", torch.argmax)
    for name in ("aminmax", "nansum", "count_nonzero"):
        yield Case(name, getattr(torch, name))
    for order in (2, 3):
        yield Case(f"norm({order}, dim=1)", partial(torch.linalg.vector_norm, ord=order, dim=1))
