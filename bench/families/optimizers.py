"""Optimizer steps, clipping and averaging, over a list of tensors like a transformer's."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from case import Case

BLOCKS = 16


def _parameters(matrix: torch.Tensor) -> list[torch.Tensor]:
    """Each block has a weight, and three vectors such as biases and norms have."""
    weights = matrix.chunk(BLOCKS)
    parameters = [t.clone() for w in weights for t in (w, w[0], w[0], w[0])]
    for parameter in parameters:
        parameter.grad = parameter - 1
    return parameters


def _step(name: str, dtype: torch.dtype = torch.float32, **options: Any) -> Case:
    def prepare(matrix: torch.Tensor) -> tuple[Callable[[], object]]:
        return (getattr(torch.optim, name)(_parameters(matrix), lr=1e-6, **options).step,)

    label = f"{name}({', '.join(options)})"
    return Case(label, lambda step: step(), dtype=dtype, prepare=prepare)


def _lists(*matrices: torch.Tensor) -> tuple[object, ...]:
    return tuple(map(_parameters, matrices))


def _unscale(gradients: list[torch.Tensor], found: torch.Tensor, one: torch.Tensor) -> None:
    torch._amp_foreach_non_finite_check_and_unscale_(gradients, found, one)


def cases() -> Iterator[Case]:
    yield _step("AdamW")
    yield _step("AdamW", fused=True)
    yield _step("AdamW", torch.bfloat16, fused=True)
    yield _step("SGD", momentum=0.9)
    yield _step("SGD", momentum=0.9, fused=True)
    yield _step("Adagrad", fused=True)
    yield _step("RMSprop")
    clip = partial(torch.nn.utils.clip_grad_norm_, max_norm=1.0)
    yield Case("clip_grad_norm_", clip, prepare=_lists)
    yield Case("_foreach_lerp_", partial(torch._foreach_lerp_, weight=0.01), 2, prepare=_lists)
    yield Case(
        "unscale gradients",
        _unscale,
        prepare=lambda x: (_parameters(x), x.new_zeros(()), x.new_ones(())),
    )
