"""What generated code says about a kernel beside its GLSL. None of it depends on the tuning."""

from typing import NamedTuple

import torch


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class Function(NamedTuple):
    """A section of shaders/ops/, for one type. A reduction's state has parts."""

    file: str
    op: str
    dtype: torch.dtype
    part: torch.dtype | None = None
    parts: int = 0

    @property
    def name(self) -> str:
        dtypes = dict.fromkeys([self.dtype, self.part or self.dtype])
        return "_".join([self.op, *map(name_of, dtypes)])


class Access(NamedTuple):
    name: str
    tensor: int
    dtype: torch.dtype
    stores: bool
    inner: bool  # It varies along the row.
    step: int | None  # See packing.py.


class Fold(NamedTuple):
    name: str
    function: Function
    stage: int


class Sizes(NamedTuple):
    rows: int
    positions: int
    reach: int  # The bytes of the largest tensor.
    packings: list[tuple[int, int]]  # The grain and the factor of each access.


class Manifest(NamedTuple):
    outputs: int
    inputs: int
    numbers: int
    across: bool  # A packet holds neighbouring rows, rather than positions of one row.
    transposed: bool  # It is pointwise, and has rows only for the sake of its packets.
    passes: int
    ends_with_rows: bool  # It stores or checks something once for each row.
    reports_faults: bool
    weight: int  # About as many lines as one element's code has.
    trips: int  # The most that loops within functions add for each element.
    accesses: tuple[Access, ...]
    folds: tuple[Fold, ...]
    functions: tuple[Function, ...]
