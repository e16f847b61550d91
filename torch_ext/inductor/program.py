"""A fused kernel as a graph of values, for one position r of one row x.

Arithmetic goes by the name of PyTorch's function, and has operands of one dtype. The other values:

| op                   | operands            | detail                                   |
| -------------------- | ------------------- | ---------------------------------------- |
| position             |                     | "x" or "r"                               |
| constant             |                     | the number                               |
| number               |                     | what the host evaluates for each launch  |
| load                 | index, guard        | the buffer. A false guard reads index 0. |
| store, accumulate    | index, guard, value | the buffer. A false guard skips it.      |
| check                | failed              | the fault's name                         |
| cast, bitcast        | value               |                                          |
| fold                 | value, [position]   | its kind. It runs over the row.          |
| result, mean         | fold                |                                          |
| quotient, modulo     | a >= 0, b > 0       |                                          |
| floor_quotient       | a, b > 0            |                                          |
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Final, Literal, TypeAlias

import sympy
import torch

# The integers of positions. They have 32 or 64 bits, as a launch needs.
INDEX: Final = "index"
Type: TypeAlias = torch.dtype | Literal["index"]


@dataclass(frozen=True, eq=False)
class Value:
    op: str
    dtype: Type
    operands: tuple["Value", ...]
    detail: Any
    serial: int  # Operands come earlier.
    inner: bool  # It varies along the row.
    level: int  # How many passes over the row must have ended.


@dataclass
class Program:
    rows: sympy.Expr
    positions: sympy.Expr
    transposed: bool = False  # See manifest.py.
    effects: list[Value] = field(default_factory=list)  # Stores and checks, in order.
    _known: dict[object, Value] = field(default_factory=dict)

    def value(self, op: str, dtype: Type, *operands: Value, detail: Any = None) -> Value:
        """Equal values are one object."""
        key = (op, dtype, operands, repr(detail) if op == "constant" else detail)
        if key not in self._known:
            folds = op == "fold"
            inner = (op, detail) == ("position", "r") or any(x.inner for x in operands)
            level = max((x.level for x in operands), default=0) + folds
            self._known[key] = Value(
                op, dtype, operands, detail, len(self._known), inner and not folds, level
            )
        return self._known[key]

    def live(self, *ops: str) -> list[Value]:
        """The values that the effects need, or those of them with one of these ops."""
        return [value for value in needed(self.effects) if not ops or value.op in ops]

    def buffers(self) -> tuple[list[str], list[str]]:
        """Those that it writes, and those that it only reads."""
        written = dict.fromkeys(value.detail for value in self.live("store", "accumulate"))
        read = dict.fromkeys(value.detail for value in self.live("load"))
        return list(written), [name for name in read if name not in written]


def needed(
    roots: Iterable[Value],
    operands_of: Callable[[Value], Iterable[Value]] = lambda value: value.operands,
) -> list[Value]:
    """The roots and all that they come from, operands first."""
    found, waiting = set[Value](), list(roots)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting.extend(operands_of(value))
    return sorted(found, key=lambda value: value.serial)
