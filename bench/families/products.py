"""Matrix products: large, with few rows, batched, and with a long depth."""

from collections.abc import Callable, Iterator

import torch
from case import Case
from torch import Tensor
from torch.nn import functional as F


def cases() -> Iterator[Case]:
    def product(
        name: str,
        call: Callable[..., Tensor],
        prepare: Callable[..., tuple[Tensor, Tensor]],
        dtype: torch.dtype = torch.float32,
    ) -> Case:
        return Case(name, call, 2, dtype=dtype, prepare=prepare, flops=_flops)

    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        yield product("mm", torch.mm, _squares, dtype)
    yield product("mm, left transposed", lambda a, b: a.t() @ b, _squares)
    yield product("mm, odd sizes", lambda a, b: a[3:, 5:] @ b[5:, 7:], _squares)
    yield product("linear", lambda a, b: F.linear(a, b, b[0]), _squares)
    for rows in (1, 8, 128):
        yield product(f"linear of {rows} rows", F.linear, lambda a, b, n=rows: (a[:n], b))
    yield product("linear of 1 row", F.linear, lambda a, b: (a[:1], b), torch.float16)
    yield product("row times matrix", torch.mm, lambda a, b: (a[:1], b))
    yield Case("mv", torch.mv, 2, prepare=lambda a, b: (a, b[0]))
    yield Case("dot", torch.dot, 2, prepare=lambda a, b: (a.flatten(), b.flatten()))
    yield product("bmm of 32", torch.bmm, lambda a, b: (_cut(a, -1, 32, 32), _cut(b, -1, 32, 32)))
    yield product("long depth", torch.mm, lambda a, b: (_cut(a, 32, -1), _cut(b, -1, 32)))


def _cut(matrix: Tensor, *shape: int) -> Tensor:
    return matrix.flatten()[: matrix.numel() // 1024 * 1024].view(shape)


def _squares(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """Half the side, since a product's time grows with the cube."""
    side = max(len(left) // 2, min(len(left), 1024))
    return left[:side, :side].contiguous(), right[:side, :side].contiguous()


def _flops(left: Tensor, right: Tensor) -> int:
    return 2 * left.shape[-2] * right.numel()
