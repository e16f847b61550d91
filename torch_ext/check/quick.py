"""`python -m torch_ext check`: a few operators against the CPU, with their speed."""

from collections.abc import Callable
from functools import partial

import torch

from torch_ext import DEVICE_NAME, strict
from torch_ext.check.speeds import best_seconds

Operator = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# The operator, how many of its two inputs it reads, and the error in ULPs that it may have.
OPERATORS: dict[str, tuple[Operator, int, int]] = {
    "logspace": (lambda x, _: torch.logspace(0, 3, x.numel(), device=x.device), 0, 1),
    "std": (lambda x, _: x.std(), 1, 4),
    "std(dim=0)": (lambda x, _: x.std(0), 1, 8),
    "std(dim=1)": (lambda x, _: x.std(1), 1, 8),
    "not_equal": (torch.not_equal, 2, 0),
    "floor": (lambda x, _: x.floor(), 1, 0),
    "ceil": (lambda x, _: x.ceil(), 1, 0),
    "trunc": (lambda x, _: x.trunc(), 1, 0),
}


def _largest_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """In ULPs of float32. NaN if either side has one."""
    actual, expected = actual.float(), expected.float()
    spacing = expected.abs().nextafter(torch.tensor(torch.inf)) - expected.abs()
    return ((actual - expected).abs() / spacing).max().item()


def run(side: int) -> bool:
    """Print the table for square inputs of this side. True if every result is right."""
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(side, side, generator=generator) * 100
    y = torch.where(torch.rand(side, side, generator=generator) < 0.5, x, x.floor())
    moved = x.to(DEVICE_NAME), y.to(DEVICE_NAME)
    print(f"\n{side} x {side} float32")
    print(f"{'operator':12}{'error, ULP':>12}{'CPU, ms':>10}{'device, ms':>12}{'GB/s':>9}")
    failed = False
    for name, (operator, inputs, allowed) in OPERATORS.items():
        with strict():
            result = operator(*moved)
            seconds = best_seconds(partial(operator, *moved))
        error = _largest_error(result.cpu(), operator(x, y))
        wrong = not error <= allowed
        failed |= wrong
        rate = (inputs * x.nbytes + result.nbytes) / seconds / 1e9
        print(
            f"{name:12}{error:12.1f}{best_seconds(partial(operator, x, y)) * 1e3:10.2f}"
            f"{seconds * 1e3:12.2f}{rate:9.1f}{'  WRONG' if wrong else ''}"
        )
    return not failed
