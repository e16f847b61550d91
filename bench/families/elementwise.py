"""Elementwise operators, copies and ranges."""

from collections.abc import Callable, Iterator

import torch
from case import LAYOUTS, Case, in_each_layout

UNARY = ("floor", "ceil", "trunc", "round", "frac", "neg", "abs", "sqrt", "exp", "log")
BINARY = ("not_equal", "eq", "lt", "add", "sub", "mul", "div", "pow")
RANGES: dict[str, Callable[[int, torch.device], torch.Tensor]] = {
    "arange": lambda count, device: torch.arange(0.0, count, device=device),
    "linspace": lambda count, device: torch.linspace(0, 3, count, device=device),
    "logspace": lambda count, device: torch.logspace(0, 3, count, device=device),
}


def cases() -> Iterator[Case]:
    for name in UNARY:
        yield from in_each_layout(name, getattr(torch, name))
    for name in BINARY:
        yield from in_each_layout(name, getattr(torch, name), inputs=2)
    yield from in_each_layout("not_equal(scalar)", lambda x: x.not_equal(1))
    yield from in_each_layout("flip", lambda x: x.flip(0, 1))
    yield from in_each_layout("to(float16)", lambda x: x.half())
    for layout in LAYOUTS:
        yield Case("where", torch.where, 2, layout, prepare=lambda x, y: (x < 1, x, y))
    for name, make in RANGES.items():
        yield Case(name, make, prepare=lambda x: (x.numel(), x.device))
    yield Case("add(row)", torch.add, prepare=lambda x: (x, x[0].clone()))
    yield Case("contiguous", torch.Tensor.contiguous, layout="permuted")
    yield Case("floor_", torch.Tensor.floor_)
    yield Case("add(out=)", lambda x, y, out: torch.add(x, y, out=out), inputs=3)
    yield Case("fill_", lambda x: x.fill_(1))
    for dtype in (torch.float16, torch.bfloat16, torch.float64, torch.int64, torch.uint8):
        yield Case("add", torch.add, 2, dtype=dtype)
        yield Case("not_equal", torch.not_equal, 2, dtype=dtype)
