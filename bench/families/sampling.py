"""Random fills, samplers with a tensor of parameters, and permutations."""

from collections.abc import Iterator

import torch
from case import Case, in_each_layout


def cases() -> Iterator[Case]:
    yield from in_each_layout("uniform_", torch.Tensor.uniform_)
    yield from in_each_layout("dropout", lambda x: torch.dropout(x, 0.1, True))
    for dtype in (torch.float32, torch.bfloat16, torch.float64):
        yield Case("normal_", torch.Tensor.normal_, dtype=dtype)
    yield Case("exponential_", torch.Tensor.exponential_)
    yield Case("bernoulli_", lambda x: x.bernoulli_(0.3), dtype=torch.bool)
    yield Case("random_", lambda x: x.random_(1000), dtype=torch.int64)
    yield Case("randperm", lambda x: torch.randperm(x.numel(), device=x.device))
    yield Case("multinomial(1)", lambda x: x.multinomial(1))
    yield Case("multinomial with replacement", lambda x: x.multinomial(len(x), True))
    yield Case("poisson", torch.poisson, prepare=lambda x: (x * 10,))
    yield Case("gamma", torch._standard_gamma)
