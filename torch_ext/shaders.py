"""The user's own GLSL, run on tensors: `torch_ext.compile_shader`. See docs/shaders.md."""

import functools
import numbers
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import torch

from torch_ext._native import C

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_KERNEL = re.compile(r"\bkernel\b(?:\s+void\s+(\w+)\s*\(([^()]*)\))?")
_PARAMETER = re.compile(r"\s*(?:const\s+)?(\w+)\s+(\w+)\s*")
_DIAGNOSTIC = re.compile(r"ERROR: shader\.glsl:(\d+): (?:'' : )?(.*)")
# These would contradict the pipeline's layout, and a driver need not survive that.
_RESERVED = re.compile(r"#\s*version\b|\b(?:buffer|uniform|local_size_[xyz](?:_id)?|main)\b")


class ShaderError(RuntimeError):
    """The GLSL does not compile. The message shows the line at fault."""


class Kernel:
    """One `kernel void name(...)` of a shader. Call it with a value for each parameter."""

    def __init__(self, source: str, name: str, parameters: list[tuple[str, str]]) -> None:
        self._source = source
        self._name = name
        self._parameters = parameters
        with self._citing_source():
            self._native = C.UserKernel(source, name, parameters)

    def __call__(
        self,
        *arguments: torch.Tensor | complex,
        threads: int | None = None,
        group_size: int = 64,
        dtype: torch.dtype | None = None,
    ) -> None:
        """Run `threads` invocations: by default, one for each element of the first Output.

        `dtype` chooses T, the type that `load` gives. By default it holds every tensor's values.
        """
        values = [self._plain(argument) for argument in arguments]
        with self._citing_source():
            self._native.run(values, threads, group_size, dtype)

    def __repr__(self) -> str:
        return f"<kernel {self._name}({', '.join(map(' '.join, self._parameters))})>"

    def _plain(self, argument: Any) -> torch.Tensor | complex:
        if isinstance(argument, torch.Tensor | bool):
            return argument
        if isinstance(argument, numbers.Integral):
            fits = -(2**63) <= int(argument) < 2**64
            return int(argument) if fits else float(argument)
        if isinstance(argument, numbers.Real):
            return float(argument)
        if isinstance(argument, numbers.Complex):
            return complex(argument)
        raise TypeError(f"{self._name}() takes tensors and numbers, not {type(argument).__name__}")

    @contextmanager
    def _citing_source(self) -> Iterator[None]:
        try:
            yield
        except C.CompileError as error:
            # Later diagnostics only follow from the first.
            found = _DIAGNOSTIC.search(str(error))
            if found:
                raise _error_at(self._source, int(found[1]), found[2].strip()) from None
            raise ShaderError(f"In kernel {self._name}: {error}") from None


def _error_at(source: str, line: int, message: str) -> ShaderError:
    text = "".join(source.split("\n")[line - 1 : line]).strip()
    return ShaderError(f"Line {line} of the shader: {message}\n    {text}")


@functools.cache
def compile_shader(source: str) -> SimpleNamespace:
    """Check GLSL source, and give an object with a callable `Kernel` for each of its kernels.

    No device is needed yet. A kernel is specialised at its first call with each set of dtypes.
    """
    code = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source)

    def error(found: re.Match[str], message: str) -> ShaderError:
        return _error_at(source, 1 + code.count("\n", 0, found.start()), message)

    if reserved := _RESERVED.search(code):
        advice = "Tensors and scalars are a kernel's parameters, and its call sets the group size."
        raise error(reserved, f"'{reserved[0]}' is not for a shader to use. {advice}")
    kernels = {}
    for found in _KERNEL.finditer(code):
        name = found[1]
        parameters = [_PARAMETER.fullmatch(text) for text in (found[2] or "").split(",")]
        if not all(parameters):
            raise error(found, "Declare a kernel like `kernel void f(Output y, Input x, float a)`.")
        if name in kernels:
            raise error(found, f"There is already a kernel named {name}.")
        kernels[name] = Kernel(source + "\n", name, [(p[1], p[2]) for p in parameters if p])
    if not kernels:
        raise ShaderError("The shader has no kernel. Declare one as `kernel void f(Output y)`.")
    return SimpleNamespace(**kernels)
