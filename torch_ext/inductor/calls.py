"""Writes a program into Inductor's Python module: the kernel's definition, and a call."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import sympy
import torch
from torch._inductor.virtualized import V

from torch_ext._native import C
from torch_ext.inductor.expressions import needs_float64
from torch_ext.inductor.glsl import KernelWriter
from torch_ext.inductor.program import INDEX, Program, Value
from torch_ext.inductor.tracing import HostElement
from torch_ext.inductor.unfused import Step

IMPORTS = (
    "from torch_ext.inductor.kernel import fused_kernel",
    "from torch_ext.inductor.manifest import Access, Fold, Function, Manifest, Sizes",
    "from torch_ext.inductor.unfused import Step, unfused_kernel",
)
NAME = "KERNEL_NAME"  # Stands in a definition until the kernel has one.

_log = logging.getLogger("torch._inductor.fusion")


class Call(NamedTuple):
    definition: str
    arguments: list[str]


def max_tensors(reduces: bool) -> int:
    """The status word, spilled arguments and a reduction's workspace take a slot each."""
    return C.MAX_SLOTS - 2 - reduces


def _python(formula: sympy.Expr) -> str:
    plain = V.graph.sizevars.remove_precomputed_replacements(sympy.sympify(formula))
    text: str = V.graph.wrapper_code.codegen_python_sizevar(plain)
    return text


def _number(value: Value) -> str:
    if isinstance(value.detail, HostElement):
        buffer, index = value.detail
        return f"reinterpret_tensor({buffer}, (), (), {_python(index)}).item()"
    return f"{'float' if value.dtype == torch.float64 else 'int'}({_python(value.detail)})"


def _combined(function: str, formulas: Iterable[sympy.Expr], none: int) -> str:
    terms = sorted({_python(formula) for formula in formulas}) or [str(none)]
    return terms[0] if len(terms) == 1 else f"{function}({', '.join(terms)})"


def _elements(buffer: str) -> sympy.Expr:
    return sympy.sympify(V.graph.get_buffer(buffer).get_layout().storage_size())


def _bytes(buffer: str) -> sympy.Expr:
    return _elements(buffer) * V.graph.get_dtype(buffer).itemsize


def _lines(items: Iterable[object]) -> str:
    return "".join(f"\n    {item}," for item in items) + "\n"


def _check_limits(program: Program, tensors: list[str], device: torch.device) -> None:
    properties = C.describe_device(device.index or 0)
    has = properties["capabilities"]
    if not 0 < len(tensors) <= max_tensors(program.positions != 1):
        raise NotImplementedError(f"it has {len(tensors)} tensors")
    if not has["float64"] and any(map(needs_float64, program.live())):
        raise NotImplementedError("the device has no float64 arithmetic")
    too_large = (sympy.Gt(_bytes(name), properties["max_range"]) for name in tensors)
    if not has["device_address"] and any(map(V.graph.sizevars.guard_or_false, too_large)):
        raise NotImplementedError("a tensor is larger than a descriptor's range")


def _sizes(program: Program, writer: KernelWriter, tensors: list[str]) -> tuple[str, list[str]]:
    """Gives a lambda for manifest.Sizes, and the symbols that it takes."""
    formulas = [program.rows, program.positions, *map(_bytes, tensors)]
    packings = []
    for access in writer.accesses:
        _, grains, factors = writer.packings.of_access(access)
        if access.operands[1].op != "constant":  # It may read the first packet instead.
            grains |= {_elements(access.detail)}
        formulas += [*grains, *factors]
        packings.append(
            f"({_combined('math.gcd', grains, 0)}, {_combined('math.gcd', factors, 0)})"
        )
    plain = map(V.graph.sizevars.remove_precomputed_replacements, formulas)
    symbols = sorted({str(s) for x in plain for s in V.graph.sizevars.simplify(x).free_symbols})
    fields = (
        f"rows={_python(program.rows)}, positions={_python(program.positions)}, "
        f"reach={_combined('max', map(_bytes, tensors), 0)}, packings=[{', '.join(packings)}]"
    )
    return f"lambda {', '.join(symbols)}: Sizes({fields})", symbols


def _fused(program: Program, tensors: list[str], device: torch.device) -> Call:
    _check_limits(program, tensors, device)
    writer = KernelWriter(program)
    fields = (
        f"{key}=({_lines(value) if value else ''})" if type(value) is tuple else f"{key}={value}"
        for key, value in writer.manifest()._asdict().items()
    )
    sizes, symbols = _sizes(program, writer, tensors)
    manifest = ", ".join(fields)
    definition = f"fused_kernel('{NAME}', '''\n{writer.source()}''', Manifest({manifest}), {sizes})"
    return Call(definition, [*tensors, *map(_number, writer.numbers), *symbols])


def _unfused(program: Program, tensors: list[str], device: torch.device) -> Call:
    numbers = program.live("number")
    # As in a shader, every load comes before any store.
    values = [x for x in program.live() if x not in program.effects] + program.effects
    places = {value: k for k, value in enumerate(values)}
    steps = []
    for value in values:
        detail = value.detail
        if value.op == "number":
            detail = len(tensors) + numbers.index(value)
        elif value.op in ("load", "store", "accumulate"):
            detail = tensors.index(detail)
        dtype = torch.int64 if value.dtype == INDEX else value.dtype
        steps.append(Step(value.op, dtype, tuple(places[x] for x in value.operands), detail))
    arguments = [_python(program.rows), _python(program.positions), *tensors]
    return Call(
        f"unfused_kernel({device!r}, [{_lines(steps)}])", [*arguments, *map(_number, numbers)]
    )


def call_for(program: Program, device: torch.device) -> Call:
    outputs, inputs = program.buffers()
    try:
        return _fused(program, outputs + inputs, device)
    except NotImplementedError as reason:
        _log.info("A kernel runs as eager operators: %s", reason)
        return _unfused(program, outputs + inputs, device)
