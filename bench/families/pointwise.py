"""Elementary functions, activations with their gradients, clamps and remainders."""

from collections.abc import Iterator

import torch
from case import Case
from torch.nn import functional

UNARY = ("sin", "tan", "asin", "atan", "tanh", "asinh", "log1p", "sigmoid", "relu")
BINARY = ("atan2", "remainder", "floor_divide")


def cases() -> Iterator[Case]:
    for name in UNARY:
        yield Case(name, getattr(torch, name))
    for name in BINARY:
        yield Case(name, getattr(torch, name), 2)
    for name in ("gelu", "silu", "softplus", "glu"):
        yield Case(name, getattr(functional, name))
    for name in ("gelu_backward", "tanh_backward"):
        yield Case(name, getattr(torch.ops.aten, name), 2)
    yield Case("sin(1e6)", torch.sin, prepare=lambda x: (x * 1e6,))
    yield Case("cos", torch.cos, dtype=torch.float64)
    yield Case("tanh", torch.tanh, dtype=torch.complex64)
    yield Case("silu", functional.silu, dtype=torch.bfloat16)
    yield Case("clamp(odd size)", lambda x: x.clamp(0.7, 1.2), prepare=lambda x: (x[1:, 3:],))
    yield Case("lerp", torch.lerp, 3, "permuted")
    yield Case("gcd", torch.gcd, 2, prepare=lambda x, y: ((x * 1e4).int(), (y * 1e4).int()))
