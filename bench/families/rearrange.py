"""Operators that join, shift, pad or mask whole tensors."""

from collections.abc import Iterator
from functools import partial

import torch
from case import Case, in_each_layout
from torch.nn.functional import pad


def _padded_and_plain(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, list[int]]:
    return x[None], x[None, 2:-2, 2:-2].contiguous(), [2] * 4


def _windows(x: torch.Tensor) -> tuple[object, ...]:
    windows = x.view(-1, 8)
    return windows, [2 * len(windows) + 6], 0, 8, 2


def cases() -> Iterator[Case]:
    aten = torch.ops.aten
    yield from in_each_layout("tril", torch.tril)
    yield Case("tril_indices", lambda x: torch.tril_indices(*x.shape, device=x.device))
    yield Case("eye", lambda x: torch.eye(len(x), device=x.device))
    yield Case("roll", partial(torch.roll, shifts=(3, 5), dims=(0, 1)))
    for dim in (0, 1):
        rows = partial(torch.stack, dim=dim)
        yield Case(f"stack(dim={dim}) of rows", rows, prepare=lambda x: (x.unbind(),))
    yield Case(
        "repeat_interleave",
        torch.repeat_interleave,
        prepare=lambda x: ((x.view(-1) * 1.5).long(),),
    )
    for mode in ("constant", "reflect", "replicate", "circular"):
        padded = partial(pad, pad=[2] * 4, mode=mode)
        yield Case(f"pad({mode})", padded, prepare=lambda x: (x[None],))
    for name in ("reflection_pad2d_backward", "replication_pad2d_backward"):
        yield Case(name, getattr(aten, name), prepare=_padded_and_plain)
    yield Case("unfold_backward", aten.unfold_backward, prepare=_windows)
    yield Case("cross", torch.linalg.cross, 2, prepare=lambda *xs: tuple(map(_vectors, xs)))


def _vectors(x: torch.Tensor) -> torch.Tensor:
    return x.view(-1)[: x.numel() // 3 * 3].view(-1, 3)
