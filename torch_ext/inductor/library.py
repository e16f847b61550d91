"""Instantiates shaders/lib/ and shaders/ops/ for several types and operators in one shader.

Those files are written for one type T and one function `op`, and GLSL has no namespaces. So each
instance includes them under macros that give their declarations a suffix.
"""

import functools
import re
from collections.abc import Iterable

import torch

from torch_ext._native import C
from torch_ext.inductor.manifest import Function, name_of

_FILES = C.shader_files()
_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
_MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
_DECLARATION = re.compile(r"^(?:FIT\(|(?:const )?[\w\[\]]+ )(\w+) ?[(\[=,;]", re.MULTILINE)
_ACCUMULATOR = ("identity", "lift", "merge", "finish")


def defined(**macros: object) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def _undefined(names: Iterable[str]) -> str:
    return "".join(f"#undef {name}\n" for name in names)


@functools.cache
def _included_by(file: str) -> frozenset[str]:
    direct = _INCLUDE.findall(_FILES[file])
    return frozenset(direct).union(*map(_included_by, direct))


@functools.cache
def _found(pattern: re.Pattern[str], files: frozenset[str]) -> frozenset[str]:
    return frozenset(name for file in files for name in pattern.findall(_FILES[file]))


def _guard(file: str) -> str:
    return "INCLUDED_" + re.sub(r"\W", "_", file)


def _scoped(files: frozenset[str], names: dict[str, object], text: str) -> str:
    """The text under these macros. Neither they nor the files' own macros outlast it."""
    return defined(**names) + text + _undefined(sorted(names.keys() | _found(_MACRO, files)))


def _own_files(function: Function) -> frozenset[str]:
    """Those that depend on more than the type."""
    file = f"ops/{function.file}.glsl"
    return frozenset([file, *(x for x in _included_by(file) if "Accumulator" in _FILES[x])])


def _function(function: Function) -> str:
    files = _own_files(function)
    declared = _found(_DECLARATION, files).union(_ACCUMULATOR)
    names: dict[str, object] = {name: f"{name}_{function.name}" for name in sorted(declared)}
    names |= {"op": function.name, f"OP_{function.op}": ""}
    if function.part:
        names |= {"Part": C.glsl_type(function.part), "PART_BITS": 8 * function.part.itemsize}
        names |= {"PARTS": function.parts, "Accumulator": "Part[PARTS]"}
    return _scoped(files, names, f'#include "ops/{function.file}.glsl"\n')


def _libraries(functions: Iterable[Function]) -> frozenset[str]:
    shared = (_included_by(f"ops/{f.file}.glsl") - _own_files(f) for f in functions)
    return frozenset[str]().union(*shared)


def _of_one_type(dtype: torch.dtype, functions: list[Function], refine_division: bool) -> str:
    files = _libraries(functions)
    common = _found(_DECLARATION, _included_by("lib/dtypes.glsl") | {"lib/dtypes.glsl"})
    own = sorted(_found(_DECLARATION, files) - common)
    names: dict[str, object] = {name: f"{name}_in_{name_of(dtype)}" for name in own}
    types = C.type_definitions(dtype, refine_division)
    text = _scoped(files, names, "".join(map(_function, functions)))
    return _undefined(_MACRO.findall(types)) + types + text + _undefined(map(_guard, sorted(files)))


@functools.cache
def library_files(functions: tuple[Function, ...], refine_division: bool) -> dict[str, str]:
    """The file library.glsl, which defines the functions, and what it includes, under guards."""
    dtypes = dict.fromkeys(function.dtype for function in functions)
    library = "".join(
        _of_one_type(dtype, [f for f in functions if f.dtype == dtype], refine_division)
        for dtype in dtypes
    )
    return {"library.glsl": library} | {
        file: f"#ifndef {_guard(file)}\n#define {_guard(file)}\n{_FILES[file]}\n#endif\n"
        for file in _libraries(functions)
    }
