"""What generated code calls to make a kernel of its GLSL."""

import functools
import struct
from collections.abc import Callable

import torch

from torch_ext._native import C
from torch_ext.inductor.library import defined, library_files
from torch_ext.inductor.manifest import Manifest, Sizes
from torch_ext.inductor.plan import (
    EVERY_STAGE,
    ONE_BY_ONE,
    STRIDED,
    Arguments,
    Form,
    Planner,
    Tuning,
)


def _accesses(kernel: Manifest, form: Form, first_slot: int) -> str:
    text = ""
    for access, word in zip(kernel.accesses, form.words, strict=True):
        dtype, size = access.dtype, access.dtype.itemsize
        elements = form.packet if access.inner or kernel.across else 1
        in_lockstep = form.lockstep and not access.stores
        text += defined(
            NAME=access.name,
            Value=C.glsl_type(dtype),
            ELEMENTS=elements,
            SLOT=first_slot + access.tensor,
            IS_OUTPUT=int(access.stores),
            IN_LOCKSTEP=int(in_lockstep),
            SHARING=1 if word == ONE_BY_ONE else elements,
            STEP=f"({access.step or 0}l)" if word == STRIDED else 1,
            COUNT=1 if word in (ONE_BY_ONE, STRIDED) else elements,
            SIZE=size,
            WORD=max(word, size),
            **{"CODEC(x)": (C.glsl_encode if access.stores else C.glsl_decode)(dtype, "x")},
        )
        text += '#include "lib/fused_access.glsl"\n'
    return text


def _folds(kernel: Manifest) -> str:
    text, first_part = "", 0
    for name, function, stage in kernel.folds:
        assert function.part
        text += defined(
            NAME=name,
            FOLD_PASS=stage,
            FIRST_PART=first_part,
            Part=C.glsl_type(function.part),
            PARTS=function.parts,
            IDENTITY=f"identity_{function.name}",
            MERGE=f"merge_{function.name}",
            **{"ENCODE(x)": C.glsl_encode(function.part, "x")},
            **{"DECODE(raw)": C.glsl_decode(function.part, "raw")},
        )
        text += '#include "lib/fused_fold.glsl"\n'
        first_part += function.parts
    return text


@functools.cache
def _pipeline(
    device: int, label: str, source: str, kernel: Manifest, form: Form, refine_division: bool
) -> "C.Pipeline":
    workspaces = int(form.stage != EVERY_STAGE)
    main = C.type_definitions(torch.float32, refine_division) + defined(
        Index="int64_t" if form.wide else "int",
        WORKGROUP=form.workgroup,
        TEAM=form.team,
        PACKET=form.packet,
        LOCKSTEP=int(form.lockstep),
        RAGGED=int(form.ragged),
        STAGE=f"({form.stage})",
        PASSES=kernel.passes,
        ACROSS=int(kernel.across),
        TRANSPOSED=int(kernel.transposed),
        NUMBERS=kernel.numbers,
    )
    files = library_files(kernel.functions, refine_division) | {
        "operands.glsl": _accesses(kernel, form, workspaces) + _folds(kernel),
        "kernel.glsl": source,
    }
    return C.fused_pipeline(
        device,
        f"{label} x{form.packet}" + f" stage {form.stage}" * workspaces,
        main + '#include "fused.comp"\n',
        files,
        workspaces + kernel.outputs,
        kernel.inputs,
        8 * (kernel.numbers + len(Arguments._fields)),
        kernel.reports_faults,
        form.team > 1 and form.workgroup >= C.describe_tuning(device)["subgroup"],
    )


def _words(arguments: Arguments) -> list[int]:
    count = len(arguments)
    return list(struct.unpack(f"{2 * count}I", struct.pack(f"{count}q", *arguments)))


def fused_kernel(
    name: str, source: str, kernel: Manifest, sizes: Callable[..., Sizes]
) -> Callable[..., None]:
    """Gives a function of the outputs, the inputs, the numbers and the arguments of `sizes`."""
    label = name.rpartition("_")[0]  # Equal kernels of different graphs share their pipelines.

    def plan(device: int, offsets: list[int], symbols: list[int]) -> "C.FusedPlan":
        tuning, size = Tuning(**C.describe_tuning(device)), sizes(*symbols)
        planner = Planner(kernel, size, offsets, tuning)
        dispatches = planner.dispatches()
        ready = [
            (_pipeline(device, label, source, kernel, form, tuning.refine_division), _words(a), n)
            for form, a, n in dispatches
        ]
        return ready, planner.workspace_bytes(dispatches), size.rows * size.positions, kernel.weight

    return C.FusedKernel(name, kernel.outputs + kernel.inputs, kernel.numbers, plan).run
