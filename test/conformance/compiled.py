"""Compiles op_db's elementwise, reduction and indexing entries, and compares them with the CPU.

From the checkout: PYTHONPATH=test python -m conformance.compiled
"""

import argparse
import os
import random
import re
import sys
import warnings

# The workers already fill the cores, and threads do not survive their fork.
os.environ.setdefault("LP_NUM_THREADS", "0")
os.environ["OMP_NUM_THREADS"] = os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch
from conformance.entries import ENTRIES, dtypes_of, samples_of
from conformance.exceptions import options_for
from conformance.workers import run_jobs
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, ReductionOpInfo, UnaryUfuncInfo
from torch.utils import _pytree as pytree

import torch_ext
from torch_ext._native import C
from torch_ext.testing import DEVICE
from torch_ext.testing.values import Tolerance, largest_error

FAMILIES = (UnaryUfuncInfo, BinaryUfuncInfo, ReductionOpInfo)
OTHERS = (
    r"where|clamp|lerp|addc(mul|div)|masked_fill|tri[lu]|flip|roll|cat|stack|repeat|diag_embed"
    r"|(log_)?softmax|logsumexp|(max|min)\.reduction.*|aminmax|(var|std)_mean|constant_pad_nd"
    r"|__getitem__|index_(select|put|add|copy|fill)|gather|take|take_along_dim|scatter(_add)?"
    r"|scatter_reduce\..*|(select|slice|diagonal)_scatter"
    r"|nn\.functional\.(embedding|gelu|glu|leaky_relu|(layer|rms|group)_norm|nll_loss|cross_entropy"
    r"|mse_loss|pad\..*|(max|avg)_pool2d|interpolate\.(nearest|bilinear))"
)
# Patterns for "entry dtype".
LEFT_OUT = {
    r"jiterator.*": "They are for CUDA alone.",
    r"nn.functional.rrelu .*": "Its slopes are random.",
    r"nn.functional.interpolate.bilinear uint8": "Inductor's formula rounds unlike the CPU's.",
}
# Each entry runs in float32 and in some of these, which take turns.
DTYPES = ["float16", "int64", "bfloat16", "uint8", "float64", "bool", "int32", "int8", "int16"]
# So do these, which bring the plans of large tensors to op_db's small ones.
TUNINGS = [[], ["packet_threshold=2", "lockstep_threshold=1"], ["class=gpu", "packet_threshold=2"]]
BATCH = 24


def is_covered(entry, dtype):
    wanted = isinstance(ENTRIES[entry], FAMILIES) or re.fullmatch(OTHERS, entry)
    return wanted and not any(re.fullmatch(pattern, f"{entry} {dtype}") for pattern in LEFT_OUT)


def mapped(function, tree):
    return pytree.tree_map_only(torch.Tensor, function, tree)


def tensors_in(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if torch.is_tensor(leaf)]


def call_of(entry, dtype, number):
    """The function, and the arguments of one of its samples. Larger ones come first."""
    calls = [
        ((x.input, *x.args), x.kwargs) for x in samples_of(entry, getattr(torch, dtype), False)
    ]
    if entry == "__getitem__":  # A mask makes the result's size depend on data.
        calls = [call for call in calls if all(x.dtype != torch.bool for x in tensors_in(call)[1:])]
    if entry == "take":  # PyTorch's own tracing reads an index of no dimensions.
        calls = [call for call in calls if tensors_in(call)[1].dim() > 0]
    random.Random(0).shuffle(calls)
    calls.sort(key=lambda call: not any(x.numel() > 1 for x in tensors_in(call)))
    return ENTRIES[entry].op, calls[number % len(calls)]


def run(calls):
    return [tensors_in(function(*args, **kwargs)) for function, (args, kwargs) in calls]


def run_compiled(calls):
    """All in one graph. Dynamo is left out, which would only be slower and might break it."""
    given, results = tensors_in(calls), []

    def graph(*tensors):
        remaining = iter(tensors)
        results[:] = run(mapped(lambda _: next(remaining), calls))
        return tensors_in(results)

    inputs = [x.to(DEVICE) for x in given]
    traced = make_fx(graph, tracing_mode="fake", _allow_non_fake_inputs=True)(*inputs)
    with torch_ext.strict():
        found = iter(torch._inductor.compile(traced, inputs)(*inputs))
    return mapped(lambda _: next(found), results)


def mismatch(case, call, results):
    """A result is also right if it is as near to the answer in double precision as the CPU's."""
    widened = mapped(lambda x: x.double() if x.is_floating_point() else x.clone(), call)
    eager = options_for(*case[:2], "plain")
    tolerance = Tolerance(rtol=eager.get("rtol"), atol=eager.get("atol"), signed_zeros=False)
    for k, (got, want) in enumerate(zip(results, *run([call]), strict=True)):
        if got.dtype != want.dtype:
            return f"dtype {got.dtype}, expected {want.dtype}"
        if problem := tolerance.mismatch(got, want):
            exact = run([widened])[0][k]
            if tolerance.mismatch(got, exact, 2 * largest_error(want, exact)):
                return problem


def check(cases, tuning):
    """Gives a line for each case that fails."""
    C.tune(tuning)
    try:
        with warnings.catch_warnings(action="ignore"):
            calls = [call_of(*case) for case in cases]
            problems = map(mismatch, cases, calls, run_compiled(calls))
            return [f"{case}: {text}" for case, text in zip(cases, problems, strict=True) if text]
    except Exception as error:
        if len(cases) == 1:
            return [f"{cases[0]}: {error!r}"]
    half = len(cases) // 2
    return check(cases[:half], tuning) + check(cases[half:], tuning)


def cases_of(pattern, dtypes, samples):
    for k, entry in enumerate(ENTRIES):
        turned = DTYPES[k % len(DTYPES) :] + DTYPES[: k % len(DTYPES)]
        offered = (dtype for dtype in ["float32", *turned] if dtype in dtypes_of(entry))
        supported = [dtype for dtype in offered if is_covered(entry, dtype)]
        for d, dtype in enumerate(supported[:dtypes] if re.fullmatch(pattern, entry) else ()):
            # An elementwise entry's samples differ little but in shape.
            count = 1 if isinstance(ENTRIES[entry], FAMILIES[:2]) else samples
            yield from ((entry, dtype, d * count + number) for number in range(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="?", default=".*", help="a pattern for whole names")
    parser.add_argument("--dtypes", type=int, default=4, help="how many for each entry")
    parser.add_argument("--samples", type=int, default=3, help="how many in each dtype")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    cases = list(cases_of(options.entries, options.dtypes, options.samples))
    if not cases:
        sys.exit("No such entry is compiled")
    batches = [cases[k : k + BATCH] for k in range(0, len(cases), BATCH)]
    jobs = [(batch, TUNINGS[k % len(TUNINGS)]) for k, batch in enumerate(batches)]
    failed = 0
    for (batch, _), problems in run_jobs(check, jobs, options.workers, timeout=1200):
        if isinstance(problems, str):
            problems = [f"{case}: its batch {problems}" for case in batch]
        failed += len(problems)
        for problem in problems:
            print(f"FAILED {' '.join(problem.split())[:500]}", flush=True)
    print(f"{len(cases) - failed} compiled calls passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
