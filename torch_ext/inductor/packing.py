"""Finds out how a load or store lies in memory over a packet of neighbouring positions.

A packet's length is a power of two that is chosen at launch, and it starts at a multiple of that.
"""

import functools
from typing import NamedTuple

import sympy
import torch

from torch_ext.inductor.program import INDEX, Value

_ONE = frozenset([sympy.S.One])
_INTEGERS = (INDEX, torch.int32, torch.int64)


class Packing(NamedTuple):
    """If the packet's length divides every grain, the value grows by `step` from each element to
    the next, and the first is a multiple of whatever divides the length and every factor."""

    step: int | None  # None where there is no such rule.
    grains: frozenset[sympy.Expr] = frozenset()
    factors: frozenset[sympy.Expr] = _ONE


class Packings:
    def __init__(self, axis: str) -> None:
        self._axis = axis
        self.of = functools.cache(self._of)

    def of_access(self, access: Value) -> Packing:
        index, guard = map(self.of, access.operands[:2])
        # Where its guard is false, a load reads from index 0 on.
        if guard.step != 0 or (access.operands[1].op != "constant" and index.step not in (0, 1)):
            return Packing(None)
        return index._replace(grains=index.grains | guard.grains)

    def is_scattered(self, access: Value) -> bool:
        return self.of_access(access).step not in (0, 1)

    def _of(self, value: Value) -> Packing:
        if value.op == "position":
            return Packing(1, factors=frozenset()) if value.detail == self._axis else Packing(0)
        if value.op in ("constant", "number"):
            known = value.dtype in _INTEGERS and isinstance(value.detail, int | sympy.Expr)
            return Packing(0, factors=frozenset([sympy.sympify(value.detail)]) if known else _ONE)
        operands = [self.of(x) for x in value.operands]
        steps = tuple(x.step for x in operands)
        grains = frozenset[sympy.Expr]().union(*(x.grains for x in operands))
        factors = frozenset[sympy.Expr]().union(*(x.factors for x in operands))
        if all(x.dtype in _INTEGERS for x in value.operands):
            match value.op, steps:
                case "cast", _ if value.dtype in _INTEGERS:
                    return operands[0]
                case "add", (int(a), int(b)):
                    return Packing(a + b, grains, factors)
                case "mul", (int(a), int(b)) if a == b == 0 or value.operands[0].op == "constant":
                    products = (m * n for m in operands[0].factors for n in operands[1].factors)
                    return Packing(b and b * value.operands[0].detail, grains, frozenset(products))
                # No multiple of the length falls inside a packet.
                case "modulo", (1, 0):
                    return Packing(1, grains | factors, frozenset())
                case ("quotient" | "floor_quotient" | "lt" | "ge", (1, 0)) | ("gt" | "le", (0, 1)):
                    return Packing(0, grains | factors)
        return Packing(0, grains) if set(steps) == {0} else Packing(None)


def dense_across(accesses: list[Value], axis: str = "x", other: str = "r") -> int:
    """How many are dense along one axis and scattered along the other."""
    along, beside = Packings(axis), Packings(other)
    return sum(along.of_access(x).step == 1 and beside.is_scattered(x) for x in accesses)


def packs_across(accesses: list[Value]) -> bool:
    """Whether memory is dense from row to row more often than along the rows."""
    inner = [x for x in accesses if x.inner]
    return not inner or dense_across(inner) > dense_across(inner, "r", "x")
