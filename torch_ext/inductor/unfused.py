"""Runs a program with eager operators on the device, where no one shader can."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from torch_ext._native import C
from torch_ext.shaders import Kernel, compile_shader

_BLOCK = 2**20  # Elements at a time, since every value takes memory.

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "quotient": torch.floor_divide,
    "floor_quotient": torch.floor_divide,
    "decay": torch.exp,
    "modulo": torch.remainder,
    "truncdiv": functools.partial(torch.div, rounding_mode="trunc"),
}
_FOLDS: dict[str, Callable[..., Any]] = {
    "max": torch.amax,
    "min": torch.amin,
    "welford_reduce": functools.partial(torch.var_mean, correction=0),
}


class Step(NamedTuple):
    """A value of program.py. Operands, buffers and numbers go by their places in their lists."""

    op: str
    dtype: torch.dtype
    operands: tuple[int, ...]
    detail: Any


def _flat(tensor: torch.Tensor) -> torch.Tensor:
    """All that its indices can reach."""
    count = tensor.untyped_storage().nbytes() // tensor.itemsize - int(tensor.storage_offset())
    return tensor.as_strided([count], [1]) if count > 0 else tensor.new_empty(1)


@functools.cache
def _sampler(op: str) -> Kernel:
    """Draws what a fused kernel would from a seed, since a backward pass may draw it again."""
    files = C.shader_files()
    library = files["lib/random.glsl"] + files["ops/seeded.glsl"]
    # The files have no include guards, and a user's kernel has the math already.
    library = re.sub('#include "lib/(math|random).glsl"', "", library)
    kernel: Kernel = compile_shader(f"""
        #define OP_{op}
        {library}
        kernel void draw(Output y, Input seeds, Input places) {{
          store(y, THREAD, op(load_int64(seeds, THREAD), load_int64(places, THREAD)));
        }}
    """).draw
    return kernel


def _evaluate(
    step: Step, operands: list[Any], given: list[Any], x: torch.Tensor, r: torch.Tensor
) -> Any:
    op, dtype, _, detail = step
    shape = len(x), len(r)
    match op:
        case "position":
            return x if detail == "x" else r
        case "constant" | "number":
            return x.new_full((), detail if op == "constant" else given[detail], dtype=dtype)
        case "cast":
            return operands[0].to(dtype)
        case "bitcast":
            return operands[0].contiguous().view(dtype)
        case "load":
            index, guard = operands
            return given[detail][(index * guard).unsqueeze(0)].squeeze(0)
        case "store" | "accumulate":
            index, guard, value = torch.broadcast_tensors(*operands)
            return given[detail].index_put_((index[guard],), value[guard].to(dtype), op != "store")
        case "check":
            return x.new_zeros(1)[operands[0].flatten().long()]  # Faults where that is 1.
        case "rand" | "randn":
            seeds, places = torch.broadcast_tensors(*operands)
            drawn = torch.empty(places.shape, dtype=dtype, device=x.device)
            _sampler(op)(drawn, seeds, places, dtype=dtype)
            return drawn
        case "fold":
            fold = _FOLDS.get(detail) or getattr(torch, detail)
            return fold(operands[0].expand(shape), dim=1, keepdim=True)
        case "result":
            found = operands[0]
            return found[0] * len(r) if isinstance(found, tuple) else found.to(dtype)
        case "mean":
            return operands[0][1]
    function = _FUNCTIONS.get(op) or getattr(torch, op, None) or getattr(torch.special, op)
    return function(*operands)


def unfused_kernel(device: torch.device, steps: list[Step]) -> Callable[..., None]:
    """Gives a function of the rows, their positions, the tensors and the numbers."""

    def run(rows: int, positions: int, *arguments: Any) -> None:
        given = [_flat(x) if isinstance(x, torch.Tensor) else x for x in arguments]
        r = torch.arange(positions, device=device)
        block = max(_BLOCK // max(positions, 1), 1)
        for first in range(0, rows, block):
            x = torch.arange(first, min(first + block, rows), device=device)[:, None]
            values: list[Any] = []
            for step in steps:
                values.append(_evaluate(step, [values[k] for k in step.operands], given, x, r))

    return run
