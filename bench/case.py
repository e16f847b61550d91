"""What a benchmark is, and the inputs that the families share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch

LAYOUTS = ("contiguous", "permuted", "sliced")

# The elements of a square matrix, or else its rows and columns.
Extent = int | tuple[int, int]


@dataclass(frozen=True)
class Case:
    """`call` takes `inputs` matrices in `layout`, with values in [0.5, 1.5).

    Where an operator needs other operands, `prepare` turns the matrices into the arguments of
    `call`, outside the timing. `flops` counts the operations of a call with those arguments.
    `one_answer` is false where backends may differ, as they do when two writes meet.
    """

    name: str
    call: Callable[..., object]
    inputs: int = 1
    layout: str = "contiguous"
    dtype: torch.dtype = torch.float32
    prepare: Callable[..., tuple[object, ...]] = lambda *matrices: matrices
    flops: Callable[..., int] | None = None
    one_answer: bool = True

    @property
    def label(self) -> str:
        return f"{self.name} {str(self.dtype).removeprefix('torch.')} {self.layout}"

    def arguments(self, extent: Extent, device: str) -> tuple[object, ...]:
        shape = extent if isinstance(extent, tuple) else (math.isqrt(extent), math.isqrt(extent))
        matrices = [_matrix(shape, self.dtype, self.layout, k, device) for k in range(self.inputs)]
        return self.prepare(*matrices)

    def bind(self, extent: Extent, device: str) -> Callable[[], object]:
        return partial(self.call, *self.arguments(extent, device))


def in_each_layout(name: str, call: Callable[..., object], inputs: int = 1) -> Iterator[Case]:
    return (Case(name, call, inputs, layout) for layout in LAYOUTS)


def _matrix(
    shape: tuple[int, int], dtype: torch.dtype, layout: str, position: int, device: str
) -> torch.Tensor:
    # Only the first is transposed, so that two operands disagree about their order.
    transposed = layout == "permuted" and position == 0
    rows, columns = shape[::-1] if transposed else shape
    columns += 3 if layout == "sliced" else 0
    # Tiling a prime number of random values is much quicker than drawing them all.
    pool = torch.rand(100_003, generator=torch.Generator().manual_seed(position)) + 0.5
    pool = (pool if dtype.is_floating_point or dtype.is_complex else pool * 80).to(dtype)
    count = rows * columns
    values = pool.to(device).repeat(count // len(pool) + 1)[:count].view(rows, columns)
    if layout == "sliced":  # Rows with gaps between them, at no alignment.
        return values[:, 1:-2]
    return values.t() if transposed else values
