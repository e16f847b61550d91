"""Ready CPU operands. Each call gives the same values, and leaves the global generator alone."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

Case = tuple[Any, ...]

INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
COMPLEXES = (torch.complex64, torch.complex128)
REALS = (*INTEGERS, *FLOATS)
DTYPES = (torch.bool, *REALS, *COMPLEXES)


def sample(
    shape: Sequence[int] | int,
    dtype: torch.dtype = torch.float32,
    low: float = -9,
    high: float = 9,
    seed: int = 0,
) -> torch.Tensor:
    """Uniform values. An unsigned dtype gets no negative ones, and bool gets fair coins."""
    shape = (shape,) if isinstance(shape, int) else shape
    generator = torch.Generator().manual_seed(seed)
    parts = torch.rand((2, *shape), generator=generator, dtype=torch.float64)
    if dtype == torch.bool:
        return parts[0] < 0.5
    low = low if dtype.is_signed else max(low, 0)
    parts = low + (high - low) * parts
    return (torch.complex(*parts) if dtype.is_complex else parts[0]).to(dtype, copy=True)


def special_values(dtype: torch.dtype = torch.float32, subnormals: bool = True) -> torch.Tensor:
    """Zeros, ties, the dtype's limits, infinities and NaN, with both signs."""
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_complex:
        parts = torch.tensor([0.0, -0.0, 1, -2.5, math.inf, -math.inf, math.nan])
        return torch.view_as_complex(torch.cartesian_prod(parts, parts)).to(dtype)
    if not dtype.is_floating_point:
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        whole = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, high // 2 + 1, high - 1, high}
        return torch.tensor(sorted(value for value in whole if value >= low), dtype=dtype)
    info = torch.finfo(dtype)
    tiny, eps = info.smallest_normal, info.eps
    values = [0, tiny, 0.5 - eps / 4, 0.5, 1 - eps / 2, 1, 1 + eps, 1.5, 2, 2.5, 3]
    values += [1 / eps - 0.5, 1 / eps + 1, info.max, math.inf, math.nan]
    values += [tiny * eps, tiny * (1 - eps)] if subnormals else []
    return torch.tensor([sign * float(x) for x in values for sign in (1, -1)], dtype=dtype)


def layouts(tensor: torch.Tensor) -> dict[str, torch.Tensor]:
    """Tensors of this shape and dtype by layout. All but "expanded" hold the same values."""
    shape, reverse = tensor.shape, tuple(reversed(range(tensor.dim())))

    def blank(*sizes: int) -> torch.Tensor:
        return tensor.new_ones(sizes)

    views = {"contiguous": blank(*shape), "offset": blank(tensor.numel() + 1)[1:].view(shape)}
    views["strided"] = blank(*shape, 2)[..., 1]
    if tensor.dim() > 1:
        views["sliced"] = blank(*shape[:-1], shape[-1] + 3)[..., 1:-2]
        views["permuted"] = blank(*shape[::-1]).permute(reverse)
    if tensor.dim() > 2:
        views["channels last"] = blank(shape[0], *shape[2:], shape[1]).movedim(-1, 1)
    views = {name: view.copy_(tensor) for name, view in views.items()}
    if tensor.dim() > 0:
        views["expanded"] = tensor[..., :1].clone().expand(shape)
    return views


def _samples(shapes: list[tuple[int, ...]], dtype: torch.dtype) -> list[torch.Tensor]:
    return [sample(shape, dtype, seed=seed) for seed, shape in enumerate(shapes)]


def arrays(dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """Ranks 0 to 4, and an empty one."""
    return _samples([(), (7,), (2, 3), (2, 3, 4), (2, 3, 4, 5), (2, 0, 3)], dtype)


def scalars(dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """One element each, in ranks 0 to 3."""
    return _samples([(), (1,), (1, 1), (1, 1, 1)], dtype)


def expanded(dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """One shape under more and more leading dimensions of size 1."""
    return _samples([(2, 3), (1, 2, 3), (1, 1, 2, 3), (1, 1, 1, 2, 3)], dtype)


def broadcastable(dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """Any two of these broadcast together."""
    return _samples([(5,), (6, 1), (7, 1, 5), (2, 1, 6, 1)], dtype)


def booleans() -> list[torch.Tensor]:
    return [*scalars(torch.bool)[:2], *broadcastable(torch.bool)]


def nested(dtype: torch.dtype = torch.float32) -> list[Any]:
    """Python numbers in lists and tuples, as `torch.tensor` takes them."""
    number, row, rows, blocks = (array.tolist() for array in arrays(dtype)[:4])
    return [number, row, tuple(rows), [tuple(block) for block in blocks]]


def unary(dtype: torch.dtype = torch.float32) -> Iterator[Case]:
    """Every shape and layout."""
    views = layouts(sample((3, 4, 5), dtype)).values()
    return ((x,) for x in (*arrays(dtype), *scalars(dtype), *expanded(dtype), *views))


def binary(dtype: torch.dtype = torch.float32) -> Iterator[Case]:
    """Equal shapes, a single element on either side, broadcasts, and unlike layouts."""
    for x in arrays(dtype):
        yield x, sample(x.shape, dtype, seed=9)
        for scalar in scalars(dtype)[::2]:
            yield from ((x, scalar), (scalar, x))
    for family in (scalars, expanded, broadcastable):
        yield from itertools.product(family(dtype), repeat=2)
    left, right = (list(layouts(sample((3, 4, 5), dtype, seed=seed)).values()) for seed in (0, 1))
    yield from zip(left, right[1:] + right[:1], strict=True)


def special_pairs(dtype: torch.dtype = torch.float32, subnormals: bool = True) -> Case:
    """A column and a row, which broadcast to every pair of special values."""
    values = special_values(dtype, subnormals)
    return values[:, None], values.clone()


def logical() -> Iterator[Case]:
    return itertools.product(booleans(), repeat=2)


def variadic(dtype: torch.dtype = torch.float32) -> Iterator[Case]:
    """The first one, two, three... operands of each family."""
    from_lists = [torch.tensor(values, dtype=dtype) for values in nested(dtype)]
    for family in (arrays(dtype), scalars(dtype), expanded(dtype), from_lists):
        yield from (tuple(family[:count]) for count in range(1, len(family) + 1))
