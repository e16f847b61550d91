"""Checks one op_db entry, in one dtype, against the CPU."""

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
from torch.utils import _pytree as pytree

import torch_ext
from torch_ext.testing import DEVICE, Matcher, OnCpu

ENTRIES = {op.full_name.rstrip("."): op for op in op_db}
FORMS = ("plain", "strided", "out", "inplace", "gradient", "error")
# Layout and form do not depend on the dtype, so other dtypes than float32 take this many samples
# through the forms after the first.
FEW = 3


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def dtypes_of(entry):
    return sorted(map(name_of, ENTRIES[entry].supported_dtypes("cpu")))


class AnyValues(Matcher):
    def mismatch(self, actual, expected):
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
def _samples(entry, dtype, requires_grad):
    # OpInfo's own iterators inspect the stack, which costs several times as much as the checks.
    op = ENTRIES[entry]
    torch.default_generator.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    return list(op.sample_inputs_func(op, "cpu", dtype, requires_grad))


def _calls(entry, dtype, form, choose):
    """Gives (function, args, kwargs)."""
    op = ENTRIES[entry]
    if form == "error":
        for bad in choose(op.error_inputs_func(op, "cpu")) if op.error_inputs_func else ():
            yield op.op, *_call_of(bad.sample_input)
        return
    wanted = {
        "out": op.supports_out,
        "inplace": op.inplace_variant,
        "gradient": op.supports_autograd and dtype in op.supported_backward_dtypes("cpu"),
    }
    if not wanted.get(form, True):
        return
    for index, sample in enumerate(choose(_samples(entry, dtype, form == "gradient"))):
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
    options = {
        "allow_fallback": True,
        "signed_zeros": False,
        "gradients": form == "gradient",
    } | options
    kind = Matcher if options.pop("values", True) else AnyValues
    on_cpu, canonical = options.pop("on_cpu", ()), options.pop("canonical", lambda result: result)
    args = [OnCpu(x) if k in on_cpu and torch.is_tensor(x) else x for k, x in enumerate(args)]

    def call(*args, **kwargs):
        return canonical(function(*args, **kwargs))

    call.__name__ = form
    try:
        kind(**options)(call, *args, **kwargs)
    except AssertionError as mismatch:
        # The device is also right if it is as near to the CPU's answer in double precision.
        try:
            kind(**options | {"in_float64": True})(call, *args, **kwargs)
        except Exception:
            raise mismatch from None


@dataclasses.dataclass
class Outcome:
    calls: int = 0
    fallbacks: list = dataclasses.field(default_factory=list)
    problems: list = dataclasses.field(default_factory=list)


def check_entry(entry, dtype_name, forms=FORMS, most=None, seed=0):
    """With `most`, takes only so many samples through each form."""
    dtype, outcome = getattr(torch, dtype_name), Outcome()
    leading = dtype_name == ("float32" if "float32" in dtypes_of(entry) else dtypes_of(entry)[0])
    before = Counter(torch_ext.fallback_counts())
    for form in forms:
        options = options_for(entry, dtype_name, form)
        if not options.pop("runs", True) or (form == "error" and not leading):
            continue

        def choose(samples, limit=most or (None if leading or form == "plain" else FEW)):
            samples = list(samples)
            return random.Random(seed).sample(samples, min(limit or len(samples), len(samples)))

        failures = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for function, args, kwargs in _calls(entry, dtype, form, choose):
                outcome.calls += 1
                try:
                    _check(function, args, kwargs, form, options)
                except AssertionError as mismatch:
                    failures.append(str(mismatch))
        if failures:
            outcome.problems.append(f"{len(failures)} x {failures[0]}")
    outcome.fallbacks = sorted(Counter(torch_ext.fallback_counts()) - before)
    unexpected = [name for name in outcome.fallbacks if not may_fall_back(name)]
    if unexpected and "sparse" not in entry:
        outcome.problems.append(f"no shader for {', '.join(unexpected)}")
    return outcome
