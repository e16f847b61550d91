"""Makes a program's typed values: constants, casts, arithmetic, and Inductor's index formulas."""

import functools
import math
from typing import Any

import sympy
import torch
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import FloorDiv, ModularIndexing, PowByNatural
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from torch_ext.inductor.program import INDEX, Program, Type, Value

_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
# By the name of the formula's class.
_FORMULAS = {
    "Add": "add",
    "Mul": "mul",
    "Min": "minimum",
    "Max": "maximum",
    "Abs": "abs",
    "Pow": "pow",
    "PowByNatural": "pow",
    "FloorDiv": "floor_divide",
    "CleanDiv": "floor_divide",
    "Mod": "remainder",
    "PythonMod": "remainder",
    "And": "bitwise_and",
    "Or": "bitwise_or",
    "Equality": "eq",
    "Unequality": "ne",
    "StrictLessThan": "lt",
    "LessThan": "le",
    "StrictGreaterThan": "gt",
    "GreaterThan": "ge",
}


def is_float(dtype: Type) -> bool:
    return dtype != INDEX and dtype.is_floating_point


def _is_small_float(dtype: Type) -> bool:
    return dtype != INDEX and dtype.is_floating_point and dtype.itemsize < 4


def computed_in(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if _is_small_float(dtype) else dtype


def _is_position(x: Value) -> bool:
    if x.op == "constant":
        return bool(abs(x.detail) < 2**31)
    return x.op == "cast" and x.dtype == torch.int64 and x.operands[0].dtype == INDEX


def _fitted(number: Any, dtype: Type) -> bool | int | float:
    if dtype == INDEX:
        return int(number)
    if dtype == torch.bool:
        return bool(number)
    if dtype.is_floating_point:
        return float(number)
    limits = torch.iinfo(dtype)
    if not math.isfinite(number):
        return limits.max if number > 0 else limits.min
    return (int(number) - limits.min) % (1 << limits.bits) + limits.min


def _common_type(operands: tuple[Value, ...]) -> Type:
    dtypes = [x.dtype for x in operands if x.dtype != INDEX]
    if not dtypes:
        return INDEX
    return functools.reduce(torch.promote_types, map(computed_in, dtypes))


class Builder:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.true = self.constant(True, torch.bool)
        # The symbols of formulas that vary within a launch.
        self.variables: dict[sympy.Symbol, Value] = {}
        self._digits: dict[sympy.Symbol, tuple[str, sympy.Expr, sympy.Expr]] = {}

    def constant(self, number: Any, dtype: Type) -> Value:
        return self.program.value("constant", dtype, detail=_fitted(number, dtype))

    def cast(self, x: Value, dtype: Type) -> Value:
        if x.dtype == dtype:
            return x
        if dtype == INDEX and x.op == "cast" and _is_position(x):
            return x.operands[0]
        if x.op == "constant" and not _is_small_float(dtype) and math.isfinite(x.detail):
            return self.constant(x.detail, dtype)
        return self.program.value("cast", dtype, x)

    def apply(self, op: str, *operands: Value) -> Value:
        """Halves compute in float32, and bools that need arithmetic in int32."""
        dtype = _common_type(operands)
        if dtype == torch.bool and not op.startswith("bitwise_") and op not in ("eq", "ne"):
            counted = self.apply(op, *(self.cast(x, torch.int32) for x in operands))
            return self.cast(counted, torch.bool)
        if op in _COMPARISONS:
            operands = tuple(map(self._as_stored, operands))
            dtype = INDEX if dtype == torch.int64 and all(map(_is_position, operands)) else dtype
        result = torch.bool if op in _COMPARISONS or op == "signbit" else dtype
        return self.program.value(op, result, *(self.cast(x, dtype) for x in operands))

    def _as_stored(self, x: Value) -> Value:
        """A half's constant keeps its float32 value for arithmetic, as an eager scalar does."""
        if x.op == "constant" and _is_small_float(x.dtype):
            return self.program.value("cast", x.dtype, self.constant(x.detail, torch.float32))
        return x

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        dtype = a.dtype if a.dtype == b.dtype else _common_type((a, b))
        operands = self.cast(condition, torch.bool), self.cast(a, dtype), self.cast(b, dtype)
        return self.program.value("where", dtype, *operands)

    def all_of(self, *conditions: Value) -> Value:
        open_ones = [x for x in dict.fromkeys(conditions) if x is not self.true] or [self.true]
        return functools.reduce(functools.partial(self.apply, "bitwise_and"), open_ones)

    def digit(self, axis: str, unit: sympy.Expr, size: sympy.Expr) -> sympy.Symbol:
        """A symbol for `axis // unit % size`."""
        for symbol, known in self._digits.items():
            if known == (axis, unit, size):
                return symbol
        symbol = sympy.Symbol(f"digit{len(self._digits)}", integer=True, nonnegative=True)
        self._digits[symbol] = axis, unit, size
        value = self.program.value("position", INDEX, detail=axis)
        if unit != 1:
            value = self.program.value("quotient", INDEX, value, self.formula(unit, INDEX))
        if unit * size != (self.program.rows if axis == "x" else self.program.positions):
            value = self.program.value("modulo", INDEX, value, self.formula(size, INDEX))
        self.variables[symbol] = value
        return symbol

    def _join_digits(self, total: sympy.Expr) -> sympy.Expr:
        """Neighbouring digits whose strides continue each other need no division between them."""
        strides = {}
        for term in sympy.Add.make_args(total):
            varying = term.free_symbols & self.variables.keys()
            if len(varying) == 1 and (digit := varying.pop()) in self._digits:
                stride, rest = term.as_independent(digit, as_Add=False)
                if rest == digit:
                    strides[digit] = stride
        for low, stride in strides.items():
            axis, unit, size = self._digits[low]
            for high, high_stride in strides.items():
                high_axis, high_unit, high_size = self._digits[high]
                if (high_axis, high_unit, high_stride) == (axis, unit * size, stride * size):
                    joined = stride * self.digit(axis, unit, size * high_size)
                    return self._join_digits(total - stride * low - high_stride * high + joined)
        return total

    def formula(self, formula: Any, dtype: Type) -> Value:
        """What is the same for a whole launch is left to the host."""
        formula = sympy.sympify(formula)
        if formula.is_Number or formula in (sympy.true, sympy.false):
            return self.constant(formula if formula.is_Number else bool(formula), dtype)
        if not formula.free_symbols & self.variables.keys():
            plain = V.graph.sizevars.remove_precomputed_replacements(formula)
            passed = torch.float64 if is_float(dtype) else torch.int64
            return self.cast(self.program.value("number", passed, detail=plain), dtype)
        integers: Type = INDEX if dtype == INDEX or self._is_short(formula) else torch.int64
        return self.cast(self._varying(self._join_digits(formula), integers), dtype)

    def _is_short(self, formula: sympy.Expr) -> bool:
        """Whether its values surely fit the type of positions."""
        if formula in self._digits:
            return True
        if not formula.free_symbols <= self._digits.keys() or formula.has(sympy.Pow, PowByNatural):
            return False
        sizes = {symbol: self._digits[symbol][2] for symbol in formula.free_symbols}
        if not (formula.is_integer and all(size.is_Integer for size in sizes.values())):
            return False
        ranges = {symbol: ValueRanges(0, size) for symbol, size in sizes.items()}
        parts = formula.atoms(sympy.Add, sympy.Mul, sympy.Integer)
        bounds = (bound_sympy(part, ranges) for part in parts)
        return all(max(-bound.lower, bound.upper) < 2**31 for bound in bounds)

    def _varying(self, formula: Any, dtype: Type) -> Value:
        if formula.is_Symbol:
            return self.cast(self.variables[formula], dtype)
        kind, parts = type(formula).__name__, formula.args
        if isinstance(formula, ModularIndexing):
            whole = self.formula(parts[0], dtype)
            if parts[1] != 1:
                whole = self.program.value("quotient", dtype, whole, self.formula(parts[1], dtype))
            return self.program.value("modulo", dtype, whole, self.formula(parts[2], dtype))
        if isinstance(formula, FloorDiv) and parts[1].is_nonnegative:
            op = "quotient" if parts[0].is_nonnegative else "floor_quotient"
            return self.program.value(op, dtype, *(self.formula(x, dtype) for x in parts))
        operands = [self.formula(part, dtype) for part in parts]
        if kind == "Identity":
            return operands[0]
        if kind == "Where":
            return self.where(*operands)
        op = _FORMULAS[kind]
        if op == "remainder" and all(part.is_nonnegative for part in parts):
            return self.program.value("modulo", dtype, *operands)
        if op not in ("add", "mul", "minimum", "maximum", *_COMPARISONS):
            operands = [self.cast(x, torch.int64) for x in operands]
        if op == "abs":
            return self.apply(op, *operands)
        return functools.reduce(functools.partial(self.apply, op), operands)
