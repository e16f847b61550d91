"""Writes a program as the kernel that shaders/fused.comp includes."""

import re
from collections.abc import Callable, Iterable

from torch_ext.inductor.builder import is_float
from torch_ext.inductor.expressions import (
    expression,
    from_held,
    function_of,
    stored_dtype,
    to_held,
    type_name,
)
from torch_ext.inductor.manifest import Access, Fold, Function, Manifest
from torch_ext.inductor.packing import Packings, packs_across
from torch_ext.inductor.program import INDEX, Program, Value, needed

_DIVISIONS = {"div_floor", "div_trunc", "fmod", "remainder"}
_LEAVES = {"position", "constant", "number", "load", "fold"}


def _is_inline(value: Value) -> bool:
    """Whether it is written where it is used, and has no variable."""
    if value.op in _LEAVES:
        return True
    from_positions = all(x.op != "load" and _is_inline(x) for x in value.operands[:2])
    return from_positions and (value.dtype == INDEX or value.op == "cast")


def _body_operands(value: Value) -> Iterable[Value]:
    """An access finds its own index."""
    return value.operands[2:] if value.op in ("load", "store") else value.operands


def _trips(function: Function) -> int:
    if function.dtype.is_floating_point:
        return 12 * (function.op in _DIVISIONS - {"div_trunc"})
    return 32 * (function.op == "pow")


def _declaration(value: Value) -> str:
    # Drivers may otherwise rearrange a sum, or fuse a product in one pass but not in another.
    exact = "precise " if is_float(value.dtype) and value.op in ("add", "sub", "mul") else ""
    return f"{exact}{type_name(value.dtype)} t{value.serial}"


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class KernelWriter:
    """Raises NotImplementedError for a program that no shader can run.

    Only folds outlive a pass. Later passes load and compute the rest again, so every store along
    the row waits for the last pass, and every store of a row's own result for the end.
    """

    def __init__(self, program: Program) -> None:
        if program.live("accumulate"):
            raise NotImplementedError("it adds to places that others may add to")
        self._program = program
        self._effects = list(dict.fromkeys(program.effects))
        self.accesses = program.live("load", "store")
        self.numbers = program.live("number")
        self._folds = program.live("fold")
        self._calls = [function for value in program.live() if (function := function_of(value))]
        if any(x.level > 0 for access in self.accesses for x in access.operands[:2]):
            raise NotImplementedError("an index depends on a reduction")
        self._across = program.transposed or packs_across(self.accesses)
        self.packings = Packings("x" if self._across else "r")
        self._passes = max(
            [0, *(x.level for x in self._folds), *(x.level + 1 for x in self._effects if x.inner)]
        )
        self._names = {x: f"{x.detail}{k}" for k, x in enumerate(self._folds)}
        for k, access in enumerate(self.accesses):
            self._names[access] = f"{'in' if access.op == 'load' else 'out'}{k}"
        self._body = needed(self._effects, _body_operands)
        self._kept = self._values_of_other_sections()

    def manifest(self) -> Manifest:
        outputs, inputs = self._program.buffers()
        tensors = outputs + inputs
        accesses = tuple(
            Access(
                self._names[x],
                tensors.index(x.detail),
                stored_dtype(x),
                x.op == "store",
                x.inner,
                self.packings.of_access(x).step,
            )
            for x in self.accesses
        )
        folds = (Fold(self._names[x], f, x.level - 1) for x in self._folds if (f := function_of(x)))
        divides = any(f.op in _DIVISIONS and not f.dtype.is_floating_point for f in self._calls)
        return Manifest(
            outputs=len(outputs),
            inputs=len(inputs),
            numbers=len(self.numbers),
            across=self._across,
            transposed=self._program.transposed,
            passes=self._passes,
            ends_with_rows=any(not x.inner for x in self._effects),
            reports_faults=divides or any(x.op == "check" for x in self._effects),
            weight=len(self._body) + 8 * len(self._calls),
            trips=sum(map(_trips, self._calls)),
            accesses=accesses,
            folds=tuple(folds),
            functions=tuple(dict.fromkeys(self._calls)),
        )

    def source(self) -> str:
        lines = [line for access in self.accesses for line in self._index_function(access)]
        body = [f"{_declaration(x)}[ROW_PACKET];" for x in self._kept]
        body += [f"{self._names[x]}_load();" for x in self._body if x.op == "load" and not x.inner]
        for level in range(self._passes):
            body += self._row_section(level) + self._pass(level)
        body += self._row_section(self._passes)
        stores = self._stores(inner=False)
        if stores and self._passes:
            stores = ["if (RUNS(PASSES) && member == 0) {", *_indented(stores), "}"]
        return "\n".join([*lines, "", "void compute() {", *_indented(body + stores), "}", ""])

    def _values_of_other_sections(self) -> list[Value]:
        kept = {
            x
            for user in self._body
            for x in _body_operands(user)
            if not x.inner and (user.inner or user.level != x.level)
        }
        return [x for x in self._body if x in kept and not _is_inline(x)]

    def _text(self, value: Value, leaf: Callable[[Value], str | None], nested: bool = True) -> str:
        """`leaf` gives the text of loads, folds and kept values, which depends on the place."""
        if nested and (text := leaf(value)):
            return text
        if value.op == "number":
            word = f"args.numbers[{self.numbers.index(value)}]"
            return f"float64_from_bits(uint64_t({word}))" if is_float(value.dtype) else word
        if nested and not _is_inline(value):
            return f"t{value.serial}"
        operands = []
        for x in value.operands:
            text = self._text(x, leaf)
            loose = x.op == "add" and _is_inline(x) and value.op == "mul"
            operands.append(f"({text})" if loose else text)
        return expression(value, operands)

    def _definition(self, value: Value, leaf: Callable[[Value], str | None]) -> str:
        return f"{_declaration(value)} = {self._text(value, leaf, nested=False)};"

    def _index_function(self, access: Value) -> list[str]:
        def leaf(x: Value) -> str | None:
            return from_held(x.dtype, f"{self._names[x]}_at(x, r)") if x.op == "load" else None

        index, guard = access.operands[:2]
        values = needed([index, guard], _body_operands)
        lines = [self._definition(x, leaf) for x in values if not _is_inline(x)]
        result = self._text(index, leaf)
        if guard.op != "constant" or not guard.detail:
            lines.append(f"Index index = {result};")
            result = f"{self._text(guard, leaf)} ? index : {0 if access.op == 'load' else -1}"
        head = f"Index {self._names[access]}_index(Index x, Index r) {{"
        if not lines:
            return [f"{head} return {result}; }}"]
        return [head, *_indented([*lines, f"return {result};"]), "}"]

    def _statements(self, values: list[Value], inner: bool) -> list[str]:
        row = "i" if self._across or not inner else "0"

        def leaf(x: Value) -> str | None:
            if x.op in ("load", "fold"):
                return from_held(x.dtype, f"{self._names[x]}[{'i' if x.inner else row}]")
            return f"t{x.serial}[{row}]" if x in self._kept else None

        lines = []
        for value in values:
            if value.op == "store":
                stored = to_held(value.dtype, self._text(value.operands[2], leaf))
                lines.append(f"{self._names[value]}[i] = {stored};")
            elif value.op == "check":
                lines.append(f"note_fault({self._text(value.operands[0], leaf)}, {value.detail});")
            elif value.op == "fold":
                function = function_of(value)
                assert function
                given = ", ".join(self._text(x, leaf) for x in value.operands)
                lines.append(f"{self._names[value]}_terms[i] = lift_{function.name}({given});")
            elif value in self._kept:
                text = self._text(value, leaf, nested=False)
                lines.append(f"t{value.serial}[i] = {text};")
            elif not _is_inline(value):
                lines.append(self._definition(value, leaf))
        if any(re.search(r"\b[xr]\b", line) for line in lines):
            lines.insert(0, "Index x = row_of(here, i), r = position_of(here, i);")
        loop = "EACH_ELEMENT {" if inner else "EACH_ROW {"
        return [loop, *_indented(lines), "}"] if lines else []

    def _stores(self, inner: bool) -> list[str]:
        stores = (x for x in self._effects if x.op == "store" and x.inner == inner)
        return [f"{self._names[x]}_store();" for x in stores]

    def _row_section(self, level: int) -> list[str]:
        values = [x for x in self._body if not x.inner and x.level == level and x.op != "fold"]
        return self._statements(values, inner=False)

    def _pass(self, level: int) -> list[str]:
        folds = [x for x in self._folds if x.level == level + 1]
        is_last = level + 1 == self._passes
        roots = folds + [x for x in self._effects if x.inner and is_last]
        values = needed(roots, lambda value: (x for x in _body_operands(value) if x.inner))
        loop = [f"{self._names[x]}_load();" for x in values if x.op == "load"]
        loop += self._statements(values, inner=True)
        loop += [f"{self._names[x]}_absorb();" for x in folds]
        loop += self._stores(inner=True) if is_last else []
        return [
            *(f"{self._names[x]}_begin();" for x in folds),
            f"if (begin_pass({level})) do {{",
            *_indented(loop),
            "} while (next_packet());",
            *(f"{self._names[x]}_complete();" for x in folds),
            f"END_STAGE({level});",
        ]
