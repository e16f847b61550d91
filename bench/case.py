"""What a benchmark is, and the inputs that the families share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

LAYOUTS = ("contiguous", "permuted", "sliced")


@dataclass(frozen=True)
class Case:
    """`call` takes `inputs` square matrices in `layout`, with values in [0.5, 1.5).

    Where an operator needs other operands, `prepare` turns the matrices into the arguments of
    `call`, outside the timing. `flops` counts the operations of a call with those arguments.
    """

    name: str
    call: Callable[..., object]
    inputs: int = 1
    layout: str = "contiguous"
    dtype: torch.dtype = torch.float32
    prepare: Callable[..., tuple[object, ...]] = lambda *matrices: matrices
    flops: Callable[..., int] | None = None

    @property
    def label(self) -> str:
        return f"{self.name} {str(self.dtype).removeprefix('torch.')} {self.layout}"

    def arguments(self, elements: int, device: str) -> tuple[object, ...]:
        side = math.isqrt(elements)
        matrices = [_matrix(side, self.dtype, self.layout, k, device) for k in range(self.inputs)]
        return self.prepare(*matrices)


def in_each_layout(name: str, call: Callable[..., object], inputs: int = 1) -> Iterator[Case]:
    return (Case(name, call, inputs, layout) for layout in LAYOUTS)


def _matrix(side: int, dtype: torch.dtype, layout: str, position: int, device: str) -> torch.Tensor:
    margin = 3 if layout == "sliced" else 0
    # Tiling a prime number of random values is much quicker than drawing them all.
    pool = torch.rand(100_003, generator=torch.Generator().manual_seed(position)) + 0.5
    pool = (pool if dtype.is_floating_point or dtype.is_complex else pool * 80).to(dtype)
    count = side * (side + margin)
    values = pool.repeat(count // len(pool) + 1)[:count].view(side, side + margin).to(device)
    if layout == "sliced":  # Rows with gaps between them, at no alignment.
        return values[:, 1:-2]
    # Only the first is transposed, so that two operands disagree about their order.
    return values.t() if layout == "permuted" and position == 0 else values
