"""Writes the operator table in docs/."""

import textwrap
from collections import defaultdict

import torch

HEAD = """# Operators

`make conformance` writes this page. It runs the entries of `op_db`, PyTorch's own operator suite,
on the device and on the CPU: every sample in every dtype that the CPU supports, as it is, with
non-contiguous inputs, with `out=`, in place and with gradients. It also runs the suite's bad
arguments, and two samples in each dtype that the CPU lacks.

Results must have the CPU's dtype, shape, strides and exception type. Values must be within
`torch.testing`'s default tolerance of the CPU's answer, in the same dtype or in double precision;
the sign of zero is left to the operators' own tests. `test/conformance/exceptions.py` lists every
departure from that with its reason.
"""


def _paragraph(names):
    return textwrap.fill(", ".join(f"`{name}`" for name in names), 100, break_on_hyphens=False)


def render(results, device):
    """`results` maps each entry to the outcome of each of its dtypes."""
    by_dtype, groups = defaultdict(list), defaultdict(list)
    for entry, outcomes in sorted(results.items()):
        for dtype, outcome in outcomes.items():
            by_dtype[dtype].append(outcome)
        falls_back = [bool(outcome["fallbacks"]) for outcome in outcomes.values()]
        if any(outcome["problems"] for outcome in outcomes.values()):
            groups["Failing"].append(entry)
        elif not any(falls_back):
            groups["Shaders alone, in every dtype and form"].append(entry)
        else:
            groups["With the [CPU fallback](fallback.md) in some dtype or form"].append(entry)
    everything = [outcome for outcomes in by_dtype.values() for outcome in outcomes]
    calls, refused = (sum(outcome[key] for outcome in everything) for key in ("calls", "refused"))
    lines = [
        HEAD,
        f"{calls:,} calls, of which both sides refuse {refused:,},",
        f"with PyTorch {torch.__version__} on {device}:\n",
        "| dtype | Entries | With no fallback | Failing |",
        "| --- | --- | --- | --- |",
    ]
    for dtype, outcomes in sorted(by_dtype.items()):
        native = sum(not outcome["fallbacks"] for outcome in outcomes)
        failing = sum(bool(outcome["problems"]) for outcome in outcomes)
        share = f"{native} ({native / len(outcomes):.0%})"
        lines.append(f"| {dtype} | {len(outcomes)} | {share} | {failing} |")
    for title, entries in sorted(groups.items()):
        lines.append(f"\n## {title}\n\n{_paragraph(entries)}")
    return "\n".join(lines) + "\n"
