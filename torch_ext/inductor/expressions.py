"""Writes one value of a program as a GLSL expression of its operands."""

import math

import numpy as np
import torch

from torch_ext._native import C
from torch_ext.inductor.builder import is_float
from torch_ext.inductor.functions import FOLDS, FOR_INTEGERS, FUNCTIONS
from torch_ext.inductor.manifest import Function
from torch_ext.inductor.program import INDEX, Type, Value

_ARITHMETIC = {"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}"}
_BOOLEAN = {
    "eq": "{} == {}",
    "ne": "{} != {}",
    "bitwise_and": "{} && {}",
    "bitwise_or": "{} || {}",
    "bitwise_xor": "{} != {}",
    "bitwise_not": "!{}",
}
_INTEGER = _ARITHMETIC | {
    "eq": "{} == {}",
    "ne": "{} != {}",
    "lt": "{} < {}",
    "le": "{} <= {}",
    "gt": "{} > {}",
    "ge": "{} >= {}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "bitwise_not": "~{}",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "quotient": "quotient({}, {})",
    "modulo": "modulo({}, {})",
    "floor_quotient": "floor_quotient({}, {})",
}
_NOT_ARITHMETIC = {
    *("position", "constant", "number", "load", "store", "check"),
    *("cast", "bitcast", "where", "fold", "result", "mean"),
}


def stored_dtype(value: Value) -> torch.dtype:
    assert value.dtype != INDEX
    return value.dtype


def type_name(dtype: Type) -> str:
    return "Index" if dtype == INDEX else "bool" if dtype == torch.bool else C.glsl_type(dtype)


def _operator_of(value: Value) -> str | None:
    dtype = value.operands[0].dtype
    operators = _ARITHMETIC if is_float(dtype) else _BOOLEAN if dtype == torch.bool else _INTEGER
    return operators.get(value.op)


def function_of(value: Value) -> Function | None:
    """What the value needs of shaders/ops/. Raises NotImplementedError if that is missing."""
    if value.op == "fold" and value.detail in FOLDS:
        file, op, parts = FOLDS[value.detail]
        held = C.value_dtype(stored_dtype(value))
        if file == "extremes":  # Its states are integer keys.
            key = torch.int32 if held.itemsize == 4 else torch.int64
            part = stored_dtype(value.operands[1]) if parts == 2 else key
            return Function(file, op, held, part, parts)
        return Function(file, op, held, held, parts)
    if value.op != "fold" and (value.op in _NOT_ARITHMETIC or _operator_of(value)):
        return None
    computed = stored_dtype(value if value.op in ("rand", "randn") else value.operands[0])
    if value.op not in (FUNCTIONS if computed.is_floating_point else FOR_INTEGERS):
        raise NotImplementedError(f"no function for {value.detail or value.op} in {computed}")
    return Function(*FUNCTIONS[value.op], C.value_dtype(computed))


def needs_float64(value: Value) -> bool:
    moves = value.op in _NOT_ARITHMETIC and value.op != "fold"
    doubles = any(x.dtype == torch.float64 for x in value.operands)
    return doubles and not moves


def _float_literal(number: float, dtype: torch.dtype) -> str:
    if dtype == torch.float64:
        bits = int(np.float64(number).view(np.uint64))
        text = f"float64_from_bits({bits:#x}ul /* {number} */)"
    else:
        with np.errstate(over="ignore"):
            single = np.float32(number)
        is_normal = math.isfinite(single) and abs(single) >= np.finfo(np.float32).tiny
        bits = int(single.view(np.uint32))
        text = str(single) if is_normal else f"uintBitsToFloat({bits:#x}u /* {single} */)"
    return f"unseen({text})" if number == 0 else text


def _literal(number: float, dtype: Type) -> str:
    if dtype == INDEX:
        return str(number) if abs(number) < 2**31 else f"Index({number}l)"
    if dtype == torch.bool:
        return str(number).lower()
    if dtype.is_floating_point:
        return _float_literal(number, dtype)
    return f"{number}" + {"int": "", "int64_t": "l", "uint64_t": "ul"}[C.glsl_type(dtype)]


def from_held(dtype: Type, text: str) -> str:
    """The libraries hold a bool as an int."""
    return f"bool({text})" if dtype == torch.bool else text


def to_held(dtype: Type, text: str) -> str:
    return f"int({text})" if dtype == torch.bool else text


def _cast(source: Type, dtype: Type, text: str) -> str:
    text = to_held(source, text)
    if dtype == INDEX:
        return f"Index({text})"
    if dtype == torch.bool:
        return from_held(dtype, C.glsl_convert(dtype, text))
    if dtype == torch.int64 and not is_float(source):
        return f"unseen({C.glsl_convert(dtype, text)})"
    widens = source != INDEX and is_float(source) and C.value_dtype(source) == dtype
    return text if widens else C.glsl_narrow(dtype, text)


def expression(value: Value, operands: list[str]) -> str:
    op, dtype = value.op, value.dtype
    if op == "constant":
        return _literal(value.detail, dtype)
    if op == "position":
        return str(value.detail)
    if op == "where":
        return "{} ? {} : {}".format(*operands)
    source = value.operands[0]
    if op in ("sub", "neg") and is_float(dtype) and value.operands[-1].op != "constant":
        operands = [*operands[:-1], f"unseen({operands[-1]})"]
    if op == "cast":
        return _cast(source.dtype, dtype, operands[0])
    if op == "bitcast":
        raw = C.glsl_encode(stored_dtype(source), to_held(source.dtype, operands[0]))
        return from_held(dtype, C.glsl_decode(stored_dtype(value), raw))
    if op in ("result", "mean"):
        fold = function_of(source)
        assert fold
        finish = f"finish_{fold.name}({operands[0]}, 1)"
        text = finish if op == "result" else f"mean_of_{fold.name}({operands[0]})"
    elif function := function_of(value):
        text = f"{function.name}({', '.join(operands)})"
    else:
        text = str(_operator_of(value)).format(*operands)
    wraps = dtype not in (INDEX, torch.bool) and C.value_dtype(stored_dtype(value)) != dtype
    return C.glsl_narrow(stored_dtype(value), text) if wraps else text
