"""Attention at the shapes of real models.

The lengths are these from 2^20 elements up, and shorter
below. Only the first three cases go on growing, by a head for each 2^20 elements.
"""

import math
from collections.abc import Iterator
from functools import partial

import torch
from case import Case
from torch.nn.functional import scaled_dot_product_attention as attend

# The batch, the heads of queries and of keys, the queries, the keys and the depth.
Shape = tuple[int, int, int, int, int, int]


def cases() -> Iterator[Case]:
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        yield Case("4096 tokens", attend, dtype=dtype, prepare=_long, flops=partial(_flops, 4))
    yield _case("GPT-2 prompt", (1, 12, 12, 512, 512, 64), causal=True)
    yield _case("GPT-2 training", (2, 12, 12, 256, 256, 64), causal=True, train=True)
    yield _case("GPT-2 decoding", (1, 12, 12, 1, 1000, 64))
    yield _case("Llama prompt", (1, 8, 2, 512, 512, 128), causal=True)
    yield _case("Llama decoding", (1, 32, 8, 1, 2048, 128))
    yield _case("ViT", (2, 12, 12, 197, 197, 64))
    yield _case("MiniLM, padded", (16, 12, 12, 64, 64, 32), padded=True)
    yield _case("BERT training", (4, 12, 12, 128, 128, 64), padded=True, dropout=0.1, train=True)
    yield _case("UNet cross attention", (1, 8, 8, 4096, 77, 40))


def _case(
    name: str,
    shape: Shape,
    *,
    causal: bool = False,
    padded: bool = False,
    dropout: float = 0,
    train: bool = False,
) -> Case:
    def prepare(matrix: torch.Tensor) -> tuple[torch.Tensor, ...]:
        inputs = tuple(tensor.requires_grad_(train) for tensor in _inputs(shape, matrix))
        batch, keys = shape[0], inputs[1].size(-2)
        mask = torch.arange(keys) < keys - torch.arange(batch).view(-1, 1, 1, 1)
        return (*inputs, mask.to(matrix.device)) if padded else inputs

    def call(*inputs: torch.Tensor) -> object:
        query, key, value = inputs[:3]
        mask = inputs[3] if padded else None
        out = attend(query, key, value, mask, dropout, causal, enable_gqa=True)
        return torch.autograd.grad(out, inputs[:3], out.detach()) if train else out

    # By convention, the backward pass counts as five products, and a causal mask hides half.
    per_element = (14 if train else 4) // (2 if causal else 1)
    return Case(name, call, prepare=prepare, flops=partial(_flops, per_element))


def _long(matrix: torch.Tensor) -> tuple[torch.Tensor, ...]:
    heads = max(matrix.numel() // 2**20, 1)
    return _inputs((1, heads, heads, 4096, 4096, 64), matrix)


def _inputs(shape: Shape, like: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """With each token's heads side by side, as a projection leaves them."""
    batch, heads, shared, queries, keys, depth = shape
    queries, keys = (math.ceil(n * min(like.numel() / 2**20, 1)) for n in (queries, keys))
    sizes = [(batch, queries, heads, depth)] + 2 * [(batch, keys, shared, depth)]
    return tuple(torch.randn(size).to(like).transpose(1, 2) for size in sizes)


def _flops(per_element: int, query: torch.Tensor, key: torch.Tensor, *_: torch.Tensor) -> int:
    return per_element * math.prod(query.shape) * key.size(-2)
