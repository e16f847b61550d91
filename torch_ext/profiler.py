"""Device times from timestamp queries: `torch_ext.profile` and `python -m torch_ext profile`."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch_ext._native import C
from torch_ext._program import parse_with_program, run_program

_HOST, _DEVICES = 1, 2  # The trace's processes.


@dataclass(frozen=True)
class Row:
    """The total of one operator, shader or kind of transfer."""

    name: str
    calls: int
    seconds: float
    bytes: int

    @property
    def gigabytes_per_second(self) -> float:
        return self.bytes / self.seconds / 1e9 if self.seconds else 0.0


class Profile:
    """Times all device work in a `with` block, on every thread. Read it after the block."""

    def __init__(self) -> None:
        self._timeline: C.Timeline | None = None
        self._spans: list[C.Span] | None = None

    def __enter__(self) -> Self:
        if self._timeline is not None:
            raise RuntimeError("This profile is already running.")
        self._spans = None
        self._fallbacks = Counter(C.fallback_counts())
        self._timeline = C.Timeline()
        C.watch_scopes(True)
        return self

    def __exit__(self, *exception: object) -> None:
        timeline, self._timeline = self._timeline, None
        assert timeline is not None
        C.watch_scopes(False)
        self._fallbacks = Counter(C.fallback_counts()) - self._fallbacks
        self._spans = timeline.stop()

    def _finished(self) -> list[C.Span]:
        if self._spans is None:
            raise RuntimeError("A profile has results only after its `with` block has ended.")
        return self._spans

    @property
    def operators(self) -> list[Row]:
        """The operators that the program called, with all the work done for them. Slowest first."""
        return _total(self._finished(), _operator_call)

    @property
    def shaders(self) -> list[Row]:
        return _total((span for span in self._finished() if not span.is_transfer), _command)

    @property
    def transfers(self) -> list[Row]:
        return _total((span for span in self._finished() if span.is_transfer), _command)

    @property
    def fallbacks(self) -> dict[str, int]:
        """How often each operator ran on the CPU."""
        self._finished()
        return dict(self._fallbacks.most_common())

    def table(self, limit: int | None = 20) -> str:
        """The totals as text, with at most `limit` rows in each section."""
        total = sum(row.seconds for row in self.shaders + self.transfers)
        sections = {"Operator": self.operators, "Shader": self.shaders, "Transfer": self.transfers}
        tables: list[list[tuple[str, ...]]] = [
            [(title, "Calls", "Time (ms)", "Share", "GB/s"), *(_cells(row, total) for row in rows)]
            for title, rows in sections.items()
            if rows
        ]
        if self.fallbacks:
            counts = [(name, str(calls)) for name, calls in self.fallbacks.items()]
            tables.append([("CPU fallback", "Calls"), *counts])
        width = max((len(line[0]) for table in tables for line in table), default=0)
        blocks = ["\n".join(_lines(table, width, limit)) for table in tables]
        return "\n\n".join([*blocks, f"Device time: {total * 1e3:.3f} ms"])

    def export_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON trace for Perfetto: the host's ranges, and the work that they caused."""
        Path(path).write_text(json.dumps({"traceEvents": list(_events(self._finished()))}))


def profile() -> Profile:
    """Use as `with torch_ext.profile() as p:`, then `print(p.table())`."""
    return Profile()


def _command(span: C.Span) -> C.Span:
    return span


def _operator_call(span: C.Span) -> C.Scope | C.Span:
    """The outermost operator. A user's kernel that is called directly has none, and stands in."""
    scopes = span.scopes
    return next((scope for scope in scopes if scope.is_operator), scopes[-1] if scopes else span)


def _total(spans: Iterable[C.Span], call_of: Callable[[C.Span], C.Scope | C.Span]) -> list[Row]:
    calls = defaultdict(set)
    members = defaultdict(list)
    for span in spans:
        call = call_of(span)
        calls[call.name].add(call)
        members[call.name].append(span)
    rows = [
        Row(
            name,
            len(calls[name]),
            sum(span.end - span.start for span in own) / 1e9,
            sum(span.bytes for span in own),
        )
        for name, own in members.items()
    ]
    return sorted(rows, key=lambda row: -row.seconds)


def _cells(row: Row, total: float) -> tuple[str, ...]:
    name = row.name if row.name.isprintable() else repr(row.name)
    share = row.seconds / total if total else 0.0
    speed = row.gigabytes_per_second
    return name, str(row.calls), f"{row.seconds * 1e3:.3f}", f"{share:.1%}", f"{speed:.2f}"


def _lines(table: list[tuple[str, ...]], width: int, limit: int | None) -> Iterator[str]:
    shown = table if limit is None else table[: limit + 1]
    for name, *numbers in shown:
        yield name.ljust(width) + "".join(number.rjust(11) for number in numbers)
    if len(shown) < len(table):
        yield f"... and {len(table) - len(shown)} more"


def _events(spans: list[C.Span]) -> Iterator[dict[str, Any]]:
    scopes = dict.fromkeys(scope for span in spans for scope in span.scopes)
    # A double cannot hold the nanoseconds since the epoch.
    origin = min([span.start for span in spans] + [scope.start for scope in scopes], default=0)
    last = max((span.end for span in spans), default=0)

    def event(name: str, start: int, end: int, **fields: Any) -> dict[str, Any]:
        times = {"ts": (start - origin) / 1e3, "dur": (end - start) / 1e3}
        return {"ph": "X", "name": name, **times, **fields}

    for process, name in ((_HOST, "Host"), (_DEVICES, "Device")):
        yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    for scope in scopes:
        place = {"pid": _HOST, "tid": scope.thread, "cat": "host"}
        yield event(scope.name, scope.start, scope.end or last, **place, args={"call": scope.text})
    rows = sorted({(span.device, span.stream) for span in spans})
    for span in spans:
        # The host may copy while the device computes, so transfers have a row of their own.
        kind = "transfer" if span.is_transfer else "shader"
        row = rows.index((span.device, span.stream))
        place = {"pid": _DEVICES, "tid": 1 + 2 * row + span.is_transfer, "cat": kind}
        labels = [scope.text for scope in span.scopes]
        details = {
            "device": span.device,
            "stream": span.stream,
            "bytes": span.bytes,
            "labels": labels,
        }
        yield event(span.name, span.start, span.end, **place, args=details)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m torch_ext profile",
        description="Run a program, and print the device's time for each operator and shader.",
    )
    parser.add_argument("-o", "--output", type=Path, help="also write a trace for Perfetto here")
    parser.add_argument("--rows", type=int, default=20, help="in each section (default: 20)")
    options = parse_with_program(parser, arguments)
    # The program may change the current folder.
    output = options.output and options.output.absolute()
    if output and (output.is_dir() or not output.parent.is_dir()):
        parser.error(f"cannot write a file at {output}")
    if options.rows < 0:
        parser.error("--rows cannot be negative")
    result = Profile()
    try:
        with result:
            run_program(options)
    finally:
        print(result.table(options.rows), file=sys.stderr)
        if output:
            result.export_trace(output)
    return 0
