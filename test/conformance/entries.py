"""Checks one op_db entry, in one dtype, against the CPU."""

import contextlib
import dataclasses
import functools
import random
import warnings
from collections import Counter

import numpy as np
import torch
from conformance.exceptions import may_fall_back, options_for
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import noncontiguous_like
from torch.testing._internal.opinfo.core import BinaryUfuncInfo
from torch.utils import _pytree as pytree

import torch_ext
from torch_ext.testing import DEVICE, Matcher, OnCpu
from torch_ext.testing.operands import DTYPES

ENTRIES = {op.full_name.rstrip("."): op for op in op_db}
FORMS = ("plain", "strided", "out", "inplace", "gradient", "error", "unsupported")


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def dtypes_of(entry):
    return sorted(map(name_of, ENTRIES[entry].supported_dtypes("cpu")))


class AnyValues(Matcher):
    def mismatch(self, *compared):
        return None


def _call_of(sample):
    kwargs = dict(sample.kwargs)
    args = (sample.input, *sample.args)
    if "device" in kwargs or not any(map(torch.is_tensor, pytree.tree_leaves((args, kwargs)))):
        kwargs["device"] = DEVICE
    return args, kwargs


def _strided(leaf):
    is_dense = torch.is_tensor(leaf) and leaf.layout == torch.strided
    return noncontiguous_like(leaf) if is_dense else leaf


def _out_for(op, sample, index):
    """In turn: tensors to be resized, and strided ones of the right shape."""

    def blank(result):
        if index % 2 or result.layout != torch.strided:
            return torch.empty(0, dtype=result.dtype)
        return torch.zeros(*result.shape, 2, dtype=result.dtype)[..., 1]

    result = op(sample.input, *sample.args, **sample.kwargs)
    return blank(result) if torch.is_tensor(result) else tuple(map(blank, result))


@functools.lru_cache(maxsize=1)
def samples_of(entry, dtype, requires_grad):
    # OpInfo's own iterators inspect the stack, which costs several times as much as the checks.
    op = ENTRIES[entry]
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    return list(op.sample_inputs_func(op, "cpu", dtype, requires_grad))


def _unsupported_samples(entry):
    """Two in each dtype that the CPU lacks, if op_db can make them."""
    samples = []
    for dtype in DTYPES:
        if name_of(dtype) not in dtypes_of(entry):
            with contextlib.suppress(Exception):
                samples += samples_of(entry, dtype, False)[:2]
    return samples


def _calls(entry, dtype, form, choose):
    """Gives (function, args, kwargs)."""
    op = ENTRIES[entry]
    if form == "error":
        for bad in choose(op.error_inputs_func(op, "cpu")) if op.error_inputs_func else ():
            # Two Python numbers are wrong for a binary operator, but involve no device.
            if torch.is_tensor(bad.sample_input.input) or not isinstance(op, BinaryUfuncInfo):
                yield op.op, *_call_of(bad.sample_input)
        return
    if form == "unsupported":
        yield from ((op.op, *_call_of(sample)) for sample in choose(_unsupported_samples(entry)))
        return
    wanted = {
        "out": op.supports_out,
        "inplace": op.inplace_variant,
        "gradient": op.supports_autograd and dtype in op.supported_backward_dtypes("cpu"),
    }
    if not wanted.get(form, True):
        return
    for index, sample in enumerate(choose(samples_of(entry, dtype, form == "gradient"))):
        args, kwargs = _call_of(sample.transform(_strided) if form == "strided" else sample)
        if form == "out":
            kwargs.pop("requires_grad", None)
            kwargs["out"] = _out_for(op, sample, index)
        leaves = pytree.tree_leaves((args, kwargs))
        if form == "gradient" and not any(getattr(x, "requires_grad", False) for x in leaves):
            continue
        if form != "inplace":
            yield op.op, args, kwargs
        elif not sample.broadcasts_input and torch.is_tensor(sample.input):
            yield op.inplace_variant, args, kwargs


def _check(function, args, kwargs, form, options):
    """Raises AssertionError on a mismatch. Gives whether the call has a result."""
    options = {
        "allow_fallback": True,
        "signed_zeros": False,
        "gradients": form == "gradient",
    } | options
    values, error_types = options.pop("values", True), options.pop("error_types", True)
    kind = Matcher if (values(args, kwargs) if callable(values) else values) else AnyValues
    on_cpu, canonical = options.pop("on_cpu", ()), options.pop("canonical", lambda result: result)
    args = [OnCpu(x) if k in on_cpu and torch.is_tensor(x) else x for k, x in enumerate(args)]
    answered = False

    def call(*args, **kwargs):
        nonlocal answered
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            raise error if error_types else RuntimeError(error) from None
        answered = True
        return canonical(result)

    call.__name__ = form
    try:
        kind(**options)(call, *args, **kwargs)
    except AssertionError as mismatch:
        # The device is also right if it is as near to the CPU's answer in double precision.
        try:
            kind(**options | {"in_float64": True})(call, *args, **kwargs)
        except Exception:
            raise mismatch from None
    return answered


@dataclasses.dataclass
class Outcome:
    calls: int = 0
    refused: int = 0  # Calls that raise on both sides.
    fallbacks: list = dataclasses.field(default_factory=list)
    problems: list = dataclasses.field(default_factory=list)


def _check_form(calls, form, options, outcome):
    failures = []
    for function, args, kwargs in calls:
        outcome.calls += 1
        try:
            outcome.refused += not _check(function, args, kwargs, form, options)
        except AssertionError as mismatch:
            failures.append(str(mismatch))
    if failures:
        outcome.problems.append(f"{len(failures)} x {failures[0]}")


def check_entry(entry, dtype_name, forms=FORMS, most=None, seed=0):
    """With `most`, takes only so many samples through each form."""

    def choose(samples):
        samples = list(samples)
        return random.Random(seed).sample(samples, min(most or len(samples), len(samples)))

    dtypes, outcome = dtypes_of(entry), Outcome()
    # Bad arguments bring their own dtypes, so they run with one of the entry's.
    leads = dtype_name == ("float32" if "float32" in dtypes else dtypes[0])
    before = Counter(torch_ext.fallback_counts())
    for form in forms:
        options = options_for(entry, dtype_name, form)
        if options.pop("runs", True) and (leads or form not in ("error", "unsupported")):
            with warnings.catch_warnings(action="ignore"):
                calls = _calls(entry, getattr(torch, dtype_name), form, choose)
                _check_form(calls, form, options, outcome)
    outcome.fallbacks = sorted(Counter(torch_ext.fallback_counts()) - before)
    unexpected = [name for name in outcome.fallbacks if not may_fall_back(entry, name)]
    if unexpected:
        outcome.problems.append(f"no shader for {', '.join(unexpected)}")
    return outcome
