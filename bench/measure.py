"""Checks and times work on one device. It never imports torch_ext, so it also serves the peers."""

import importlib
import os
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from case import Case
from torch.utils._pytree import tree_leaves

FAMILIES = sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.py"))
BURST = 100
SECONDS_PER_CASE = 0.1
# Loose, for halves and for sums in any order. It tells only a wrong answer from a right one.
TOLERANCE = 0.03
FALLS_BACK, WRONG, RAISES = "falls back to the CPU", "answers wrongly", "raises"
CRASHES, TOO_SLOW = "crashes", "takes too long"

# Without its threads lavapipe works in the caller's, whose CPU time other programs cannot disturb.
clock = time.process_time if os.environ.get("LP_NUM_THREADS") == "0" else time.perf_counter

Call = Callable[[], object]
# Seconds by backend, and whatever else is known of a case. "NAME problem" replaces a time.
Row = dict[str, Any]


class NotComparable(Exception):
    pass


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, NotComparable) else f"{RAISES}: {error!r:.200}"


def cases_of(family: str) -> list[Case]:
    return list(importlib.import_module(f"families.{family}").cases())


def _waiter(device: str) -> Callable[[], None]:
    wait: Callable[[], None] = torch.get_device_module(device).synchronize
    return wait


@dataclass(frozen=True)
class Answer:
    """Of a result's first tensor. Later ones are mostly positions, which ties leave open."""

    shape: tuple[int, ...]
    sample: np.ndarray
    is_drawn: bool

    def agrees_with(self, expected: "Answer", one_answer: bool) -> bool:
        if self.shape != expected.shape or expected.is_drawn or not one_answer:
            return self.shape == expected.shape
        finite = np.isfinite(expected.sample)
        error = np.linalg.norm(self.sample[finite] - expected.sample[finite])
        return bool(error <= TOLERANCE * np.linalg.norm(expected.sample[finite]))


def _answer_of(result: object, is_drawn: bool) -> Answer:
    tensors = (leaf.detach() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor))
    tensor = next(tensors, torch.empty(0))
    sample = tensor.flatten()[:: tensor.numel() // 10_000 | 1].cpu()
    wide = sample.to(torch.promote_types(sample.dtype, torch.float64))
    return Answer(tuple(tensor.shape), wide.numpy(force=True).copy(), is_drawn)


def _with_messages(call: Call) -> tuple[object, str]:
    """Under torch.ops, PyTorch prints a kernel's warnings instead of passing them to Python."""
    errors = os.dup(2)
    with tempfile.TemporaryFile("w+") as printed, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        os.dup2(printed.fileno(), 2)
        try:
            result = call()
        finally:
            os.dup2(errors, 2)
            os.close(errors)
        printed.seek(0)
        return result, "\n".join([printed.read(), *(str(warning.message) for warning in caught)])


def first_call(prepare: Callable[[str], Call], device: str) -> tuple[Call, Answer]:
    """The call, after a first one has compiled its shaders and given this answer natively."""
    generator = torch if device == "cpu" else torch.get_device_module(device)
    torch.manual_seed(0)
    call = prepare(device)
    state = generator.get_rng_state()
    result, messages = _with_messages(call)
    if found := re.search(r".*fall(s|ing)? ?back.*", messages, re.IGNORECASE):
        raise NotComparable(f"{FALLS_BACK}: {found[0]:.200}")
    return call, _answer_of(result, not torch.equal(state, generator.get_rng_state()))


def timed(prepare: Callable[[str], Call], budget: float, device: str, name: str) -> Row:
    """A side's part of a row, for judge()."""
    call, answer = first_call(prepare, device)
    return {name: best_seconds(call, device, budget), f"{name} answer": answer}


def judge(row: Row, one_answer: bool = True) -> Row:
    """Takes the answers out. A side loses its time if it differs from the CPU, or else CUDA."""
    sides = [key.removesuffix(" answer") for key in row if key.endswith(" answer")]
    answers = {side: row.pop(f"{side} answer") for side in sides}
    expected = answers.get("cpu") or answers.get("cuda")
    for side, answer in answers.items():
        if expected and not answer.agrees_with(expected, one_answer):
            del row[side]
            row[f"{side} problem"] = WRONG
    return row


def best_seconds(call: Call, device: str, budget: float = SECONDS_PER_CASE) -> float:
    """The best of the rounds that fit the budget. Each ends with a wait for the device."""
    wait = _waiter(device)

    def round_of(calls: int) -> float:
        start = clock()
        for _ in range(calls):
            call()
        wait()
        return (clock() - start) / calls

    wait()
    once = round_of(1)
    calls = max(1, min(BURST, int(0.005 / once)))
    rounds = min(7, int(budget / (once * calls)) + (once < 5 * budget))
    return min([once, *(round_of(calls) for _ in range(rounds))])


def seconds_per_call(case: Case, elements: int, device: str) -> float:
    call = case.bind(elements, device)
    call()
    return best_seconds(call, device)


def host_seconds_per_call(case: Case, elements: int, device: str) -> float:
    """The median time that the caller spends in a burst, which starts on an idle device."""
    call, wait = case.bind(elements, device), _waiter(device)
    call()
    seconds = best_seconds(call, device, budget=0)
    calls = max(1, min(BURST, int(0.02 / seconds)))
    times = []
    for _ in range(max(1, min(21, int(SECONDS_PER_CASE / 2 / (calls * seconds))))):
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append((time.perf_counter() - start) / calls)
    wait()
    return statistics.median(times)
