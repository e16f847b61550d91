"""Runs the bodies of Inductor's fused nodes, and records them as one program."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
import torch
from torch._inductor.codegen.simd import SIMDKernel
from torch._inductor.scheduler import SchedulerNode
from torch._inductor.virtualized import V

from torch_ext.inductor.builder import Builder, computed_in, is_float
from torch_ext.inductor.program import INDEX, Program, Value

# Where Inductor's name is not that of PyTorch's function.
_RENAMED = {
    "and_": "bitwise_and",
    "or_": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    "div_rn": "div",
    "floordiv": "floor_divide",
    "mod": "fmod",
    "mul_rn": "mul",
    "fmaximum": "fmax",
}
_INTEGER_DIVISIONS = {"floor_divide", "truncdiv", "fmod", "remainder"}


class HostElement(NamedTuple):
    """An element of a CPU tensor, which travels with the launch."""

    buffer: str
    index: sympy.Expr


def real_name(buffer: str) -> str:
    """A buffer that mutates another is that other's memory."""
    name: str = V.graph.scheduler.mutation_real_name.get(buffer, buffer)
    return name


def space_of(node: SchedulerNode) -> tuple[sympy.Expr, sympy.Expr]:
    """The rows, and the positions that it reduces in each."""
    rows, positions = map(sympy.sympify, node.group[1])
    return rows, positions


def is_on_host(buffer: str) -> bool:
    return V.graph.get_buffer(buffer).get_device_or_error().type == "cpu"


def _is_fold_of(element: Value, kind: str, x: object) -> bool:
    if not isinstance(x, Value) or x.op != "result":
        return False
    return (x.operands[0].detail, x.operands[0].operands) == (kind, (element,))


def _is_below_peak(x: Value) -> bool:
    """Whether it is an element less its row's maximum, or a multiple of that, as in a softmax."""
    if x.op in ("mul", "div") and x.operands[1].op == "constant" and x.operands[1].detail > 0:
        x = x.operands[0]
    return x.op == "sub" and _is_fold_of(x.operands[0], "max", x.operands[1])


class _Tracer:
    """Inductor's OpsHandler. It has no branches: a mask guards the accesses beneath it."""

    def __init__(self, program: Program, unstored: set[str]) -> None:
        self._program = program
        self._build = Builder(program)
        self._unstored = unstored
        self._stored: dict[str, Value] = {}
        self._mask = self._build.true
        self._in_range = self._build.true  # What the node has checked of its formulas.
        self._valid: dict[sympy.Symbol, Value] = {}  # For each index that comes from data.

    def run(self, node: SchedulerNode) -> None:
        rows, positions = self._program.rows, self._program.positions
        space = (rows, sympy.S.One if space_of(node) == (rows, 1) else positions)
        variables = SIMDKernel.map_kernel_groups_to_node_sizes(
            space, node.get_ranges(), self._digits
        )
        self._in_range = self._build.true
        with V.set_ops_handler(self):  # type: ignore[arg-type]
            node._body(*variables)

    def _digits(self, *sizes: Sequence[sympy.Expr]) -> list[list[sympy.Symbol]]:
        return [
            [self._build.digit(axis, sympy.prod(some[k + 1 :]), n) for k, n in enumerate(some)]
            for axis, some in zip("xr", sizes, strict=True)
        ]

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name.startswith("logical_"):
            return functools.partial(self._logical, name.replace("logical", "bitwise"))
        if name.endswith("_to_int"):
            rounding = name.removesuffix("_to_int")
            return lambda x, dtype: self._build.cast(self._arithmetic(rounding, x), dtype)
        return functools.partial(self._arithmetic, _RENAMED.get(name, name))

    def _arithmetic(self, op: str, *given: Any) -> Value:
        like = next(x for x in given if isinstance(x, Value))
        operands = [x if isinstance(x, Value) else self._like(x, like) for x in given]
        if op in _INTEGER_DIVISIONS and not is_float(like.dtype):
            operands[1] = self._masked_by(self._mask, operands[1], 1)
        return self._build.apply(op, *operands)

    def _like(self, number: float, x: Value) -> Value:
        return self._build.constant(number, x.dtype)

    def _masked_by(self, mask: Value, x: Value, other: float) -> Value:
        return x if mask is self._build.true else self._build.where(mask, x, self._like(other, x))

    def _logical(self, op: str, *operands: Value) -> Value:
        return self._build.apply(op, *(self._build.cast(x, torch.bool) for x in operands))

    def identity(self, x: Value) -> Value:
        return x

    def relu(self, x: Value) -> Value:
        return self._arithmetic("maximum", x, 0)

    def exp(self, x: Value) -> Value:
        return self._arithmetic("decay" if _is_below_peak(x) else "exp", x)

    def truediv(self, a: Any, b: Any) -> Value:
        """A softmax divides once for each row, as the eager one does."""
        if isinstance(a, Value) and a.op == "decay" and _is_fold_of(a, "sum", b):
            return self._arithmetic("mul", a, self._arithmetic("reciprocal", b))
        return self._arithmetic("div", a, b)

    def square(self, x: Value) -> Value:
        return self._arithmetic("mul", x, x)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        return self._arithmetic("add", self._arithmetic("mul", a, b), c)

    def isnan(self, x: Value) -> Value:
        return self._arithmetic("ne", x, x)

    def isinf(self, x: Value) -> Value:
        return self._arithmetic("eq", self._arithmetic("abs", x), math.inf)

    def int_truediv(self, *operands: Value) -> Value:
        return self._arithmetic("div", *(self._build.cast(x, torch.float32) for x in operands))

    def rand(self, seed: Value, offset: Value, op: str = "rand") -> Value:
        return self._program.value(op, torch.float32, seed, self._build.cast(offset, torch.int64))

    def randn(self, seed: Value, offset: Value) -> Value:
        return self.rand(seed, offset, "randn")

    def _random_bits(self, seed: Value, offset: Value) -> Value:
        """An int64 from three floats of one Philox block, which have 24 random bits each."""
        compute, bits = self._arithmetic, self.constant(0, torch.int64)
        first = compute("mul", self._build.cast(offset, torch.int64), 4)
        for k in range(3):
            digit = compute("mul", self.rand(seed, compute("add", first, k)), 2**24)
            bits = compute("add", compute("mul", bits, 2**24), self._build.cast(digit, torch.int64))
        return bits

    def randint64(self, seed: Value, offset: Value, low: Value, high: Value) -> Value:
        compute, bits = self._arithmetic, self._random_bits(seed, offset)
        count = compute("sub", high, low)
        among_few = compute("remainder", bits, compute("maximum", count, 1))
        # A count of 2^63 or more has wrapped. As unsigned, the bits exceed it at most once.
        exceeds = self._build.all_of(compute("lt", bits, 0), compute("ge", bits, count))
        among_many = self.where(exceeds, compute("sub", bits, count), bits)
        return compute("add", low, self.where(compute("gt", count, 0), among_few, among_many))

    def where(self, condition: Value, a: Value, b: Value) -> Value:
        return self._build.where(condition, a, b)

    def constant(self, value: float, dtype: torch.dtype) -> Value:
        return self._build.constant(value, dtype)

    def index_expr(self, formula: sympy.Expr, dtype: torch.dtype) -> Value:
        return self._build.formula(formula, dtype)

    value_expr = index_expr

    def to_dtype(self, x: Value, dtype: torch.dtype, *hints: Any, **more_hints: Any) -> Value:
        return self._build.cast(x, dtype)

    def to_dtype_bitcast(self, x: Value, dtype: torch.dtype, src_dtype: torch.dtype) -> Value:
        return self._program.value("bitcast", dtype, self._build.cast(x, src_dtype))

    def masked(self, mask: Value, body: Callable[[], Value], other: float) -> Value:
        outer, mask = self._mask, self._build.cast(mask, torch.bool)
        self._mask = self._build.all_of(outer, mask)
        result = body()
        self._mask = outer
        return self._masked_by(mask, result, other)

    def _check(self, holds: Value, fault: str) -> Value:
        """Gives a value that is false where the fault happens."""
        failed = self._build.all_of(self._mask, self._logical("bitwise_not", holds))
        self._program.effects.append(self._program.value("check", torch.bool, failed, detail=fault))
        return self._logical("bitwise_not", failed)

    def _within(self, index: Value, size: sympy.Expr) -> Value:
        below = self._build.apply("lt", index, self._build.formula(size, index.dtype))
        return self._build.all_of(self._arithmetic("ge", index, 0), below)

    def device_assert_async(self, condition: Value, message: str) -> Value:
        return self._check(self._build.cast(condition, torch.bool), "BAD_VALUE")

    def check_bounds(self, index: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        within = self._within(self._build.formula(index, torch.int64), size)
        self._in_range = self._build.all_of(self._in_range, self._check(within, "INDEX_ERROR"))

    def indirect_indexing(
        self, x: Value, size: sympy.Expr, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Symbol:
        index = self._build.cast(x, torch.int64)
        if wrap_neg:
            wrapped = self._build.apply("add", index, self._build.formula(size, torch.int64))
            index = self._build.where(self._arithmetic("lt", index, 0), wrapped, index)
        symbol = sympy.Symbol(f"tmp{len(self._valid)}", integer=True, nonnegative=True)
        self._build.variables[symbol] = index
        self._valid[symbol] = self._within(index, size)
        if check:
            self._check(self._valid[symbol], "INDEX_ERROR")
        return symbol

    def _place(self, index: sympy.Expr) -> tuple[Value, Value]:
        used = sympy.sympify(index).free_symbols
        valid = [holds for symbol, holds in self._valid.items() if symbol in used]
        guard = self._build.all_of(self._mask, self._in_range, *valid)
        return self._build.formula(index, INDEX), guard

    def load(self, name: str, index: sympy.Expr) -> Value:
        dtype, name = V.graph.get_dtype(name), real_name(name)
        if is_on_host(name):
            passed = torch.float64 if dtype.is_floating_point else torch.int64
            number = self._program.value("number", passed, detail=HostElement(name, index))
            return self._build.cast(number, dtype)
        # The scheduler fuses a reader with its writer only where both use the same index.
        if name in self._stored:
            return self._stored[name]
        return self._program.value("load", dtype, *self._place(index), detail=name)

    def load_seed(self, name: str, offset: int) -> Value:
        return self.load(name, sympy.Integer(offset))

    def store(self, name: str, index: sympy.Expr, value: Value, mode: str | None = None) -> None:
        dtype = V.graph.get_dtype(name)
        value = self._stored[real_name(name)] = self._build.cast(value, dtype)
        if name in self._unstored:
            return
        if value.op == "cast" and is_float(dtype) and value.operands[0].dtype == torch.float32:
            value = value if dtype == torch.float64 else value.operands[0]  # The store rounds it.
        op = "accumulate" if mode == "atomic_add" else "store"
        effect = self._program.value(op, dtype, *self._place(index), value, detail=real_name(name))
        self._program.effects.append(effect)

    store_reduction = store

    def reduction(
        self, dtype: torch.dtype, src_dtype: torch.dtype, kind: str, x: Value
    ) -> Value | tuple[Value, ...]:
        computed = torch.int32 if src_dtype == torch.bool else computed_in(src_dtype)
        operands = [self._build.cast(self._build.cast(x, src_dtype), computed)]
        found = computed
        if kind in ("argmax", "argmin"):
            # The state's two parts have one type, and a position shares its part with a bit.
            short = V.graph.sizevars.statically_known_lt(self._program.positions, 2**30)
            narrow = computed.itemsize <= 4 and computed != torch.uint32
            found = torch.int32 if short and narrow else torch.int64
            position = self._program.value("position", INDEX, detail="r")
            operands.append(self._build.cast(position, found))
        fold = self._program.value("fold", computed, *operands, detail=kind)
        result = self._program.value("result", found, fold)
        if kind != "welford_reduce":
            return self._build.cast(result, dtype)
        count = self._build.formula(self._program.positions, computed)
        return self._program.value("mean", computed, fold), result, count


def trace(nodes: list[SchedulerNode], unstored: set[str], program: Program) -> Program:
    """Fills the program, and gives it back."""
    tracer = _Tracer(program, unstored)
    for node in nodes:
        tracer.run(node)
    return program
