"""Writes the figures of one `make bench` into the docs, and draws their chart.

It replaces what stands between `<!-- figures: NAME on KIND -->` and `<!-- end -->`, where KIND is
the device's: `gpu` or `lavapipe`.
"""

import argparse
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median

import chart
import overheads
import ratios
from measure import Row
from replay import OPERATORS

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "docs/performance.md", ROOT / "README.md")
NAMES = {"device": "torch_ext", "cpu": "CPU", "cuda": "CUDA", "torchvulkan": "torchvulkan"}
RATED = r"products: mm \w+ contiguous|4096 tokens|: conv 3x3 float32"

Rows = dict[str, Row]


def _number(value: float) -> str:
    return f"{value:.{2 if value < 1 else 1 if value < 100 else 0}f}"


def _table(heads: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *lines))


def _sides(rows: Rows) -> list[str]:
    return [s for s in NAMES if any({s, f"{s} problem"} & row.keys() for row in rows.values())]


def _times(title: str, rows: Rows, unit: str) -> str:
    def cell(row: Row, side: str) -> str:
        problem: str = row.get(f"{side} problem", "").partition(":")[0]
        return _number(row[side] * {"s": 1, "ms": 1e3}[unit]) if side in row else problem

    lines = ([label, *(cell(row, side) for side in _sides(rows))] for label, row in rows.items())
    return _table([title, *(f"{NAMES[side]}, {unit}" for side in _sides(rows))], lines)


def _mean(side: str, rows: Rows) -> float:
    return geometric_mean(ratios.over(side, rows).values())


def _host(rows: Rows, side: str = "device") -> str:
    return _number(median(r[f"{side} host"] for r in rows.values() if side in r) * 1e6)


class Figures:
    """`results` and `headline` each give the block of that name."""

    def __init__(self, folder: Path) -> None:
        self._run, self._models, self._compiled, self._decoding, self._first_steps = (
            json.loads((folder / f"{name}.json").read_text())
            for name in ("run", "whole_models", "compiled", "decoding", "first_step")
        )
        self._operators = ratios.together(self._run["families"])
        self._yardstick, *self._peers = _sides(self._operators)[1:]
        self._others = [self._yardstick, *self._peers]
        self.kind = "lavapipe" if self._run["device"]["is_software"] else "gpu"

    def _where(self) -> str:
        return self.kind if self.kind == "lavapipe" else str(self._run["device"]["name"])

    def results(self) -> str:
        parts = (
            *(self._machine_part(), self.headline(), self._chart_part(), self._peers_part()),
            *("### Operators", self._families_part(), self._rates_part()),
            *("### Whole models", self._models_part(), self._first_steps_part()),
            *(
                "### Compiled code and graphs",
                self._compiled_part(),
                self._decoding_part(),
                self._graphs_part(),
            ),
            *("### Transfers, waits and allocation", self._overheads_part()),
        )
        return "\n\n".join(parts)

    def _machine_part(self) -> str:
        run, has = self._run, self._run["device"]
        kind = "the processor itself" if has["is_software"] else has["name"]
        versions = "; ".join(f"{NAMES[side]}: {text}" for side, text in run["versions"].items())
        return textwrap.fill(
            f"The device is {kind}, on {has['driver']}. The host is {run['threads']} cores of "
            f"{run['processor']}. Operators take {run['elements']:,} elements. {versions}.",
            100,
        )

    def headline(self) -> str:
        def cells(rows: Rows) -> Iterator[str]:
            for side in self._others[::-1]:
                count = len(ratios.over(side, rows))
                yield f"{_number(1 / _mean(side, rows))} ({count} cases)" if count else ""

        heads = [f"Times the speed of {NAMES[side]}" for side in self._others[::-1]]
        lines = [["Operators", *cells(self._operators)], ["Whole models", *cells(self._models)]]
        return _table([f"On {self._where()}, in geometric mean", *heads], lines)

    def _families_part(self) -> str:
        def cells(rows: Rows) -> Iterator[str]:
            yield from (str(len(rows)), _host(rows))
            for side in self._others:
                some = ratios.over(side, rows).values()
                yield from map(_number, (geometric_mean(some), max(some))) if some else ("", "")

        heads = [head for side in self._others for head in (f"Over {NAMES[side]}", "Worst")]
        families = self._run["families"] | {"all": self._operators}
        lines = ([name, *cells(rows)] for name, rows in families.items())
        return _table(["Family", "Cases", "Host time, µs", *heads], lines)

    def _peers_part(self) -> str:
        rows, paragraphs = self._operators | self._models, []
        for side in (side for side in self._others if side != "cpu"):
            apart = ", ".join(f"{what} on {n}" for what, n in ratios.problems(side, rows).items())
            compared = ratios.over(side, rows)
            lost = [f"{label} ({x:.2f} of its time)" for label, x in compared.items() if x > 1]
            paragraphs.append(
                f"Of {len(rows)} cases, {len(compared)} count for {NAMES[side]}"
                + (f": it {apart}. " if apart else ". ")
                + f"Its host time is {_host(self._operators, side)} µs. "
                + f"We are slower on {len(lost) or 'none'}"
                + (f", most of all on {'; '.join(lost[:-6:-1])}." if lost else ".")
            )
        return "\n\n".join(textwrap.fill(paragraph, 100) for paragraph in paragraphs)

    def _rates_part(self) -> str:
        sides, unit = ("device", *self._others), 1e12 if self.kind == "gpu" else 1e9
        lines = (
            [label, *(_number(row["flops"] / row[s] / unit) if s in row else "" for s in sides)]
            for label, row in self._operators.items()
            if re.search(RATED, label)
        )
        return _table(
            [f"{'T' if self.kind == 'gpu' else 'G'}FLOP/s", *map(NAMES.__getitem__, sides)], lines
        )

    def _models_part(self) -> str:
        peaks = [row for row in self._models.values() if "device peak" in row]
        base, name = (
            ("cuda peak", "CUDA's") if self._yardstick == "cuda" else ("live", "the live tensors'")
        )
        most = max(row["device peak"] / row[base] for row in peaks if base in row)
        memory = f"A training step's peak memory is at most {most:.2f} times {name}."
        return f"{_times('Work', self._models, 'ms')}\n\n{memory}"

    def _first_steps_part(self) -> str:
        imported, first = self._run["start-up"].values()
        return (
            _times("First training step", self._first_steps, "s")
            + f"\n\n`import torch_ext` takes {imported:.3f} s, and the first result {first:.3f} s"
            " more with a warm cache."
        )

    def _compiled_part(self) -> str:
        def cells(row: Row) -> Iterator[str]:
            yield "{} and {}".format(*row["dispatches"])
            yield from (_number(row[mode] * 1e3) for mode in ("eager", "compiled"))
            yield from map(_number, (row["eager"] / row["compiled"], row["compiling"]))
            yield from [_number(row["cuda"] * 1e3)] if "cuda" in row else []

        heads = ["Case", "Dispatches", "Eager, ms", "Compiled, ms", "Gain", "Compiling, s"]
        heads += ["CUDA eager, ms"] * (self._yardstick == "cuda")
        return _table(heads, ([name, *cells(row)] for name, row in self._compiled.items()))

    def _decoding_part(self) -> str:
        return _table(["Llama at batch 1", "Rate"], map(list, self._decoding.items()))

    def _graphs_part(self) -> str:
        replay = self._run["replay"].items()
        lines = (
            [mode, _number(host * 1e6), _number(whole * 1e3)] for mode, (host, whole) in replay
        )
        return _table([f"{OPERATORS} small operators", "Host time, µs", "In all, ms"], lines)

    def _overheads_part(self) -> str:
        sides = self._run["overheads"]
        lines = (
            [name, *(overheads.with_unit(name, times[name]) for times in sides.values())]
            for name in sides["device"]
        )
        return _table(["Case", *(NAMES[side] for side in sides)], lines)

    def _chart_part(self) -> str:
        return f"![Each family's time over {NAMES[self._yardstick]}'s](performance-{self.kind}.svg)"

    def svg(self) -> str:
        def means(rows: Rows) -> dict[str, float]:
            sides = ("device", *self._peers)
            shared = [row for row in rows.values() if {self._yardstick, *sides} <= row.keys()]
            return {
                NAMES[side]: geometric_mean(row[side] / row[self._yardstick] for row in shared)
                for side in sides * bool(shared)
            }

        groups = {"whole models": self._models, "all operators": self._operators}
        rows = {name: means(rows) for name, rows in (groups | self._run["families"]).items()}
        title = f"Time over {NAMES[self._yardstick]}'s, on {self._where()}. Lower is better."
        return chart.dots(title, {name: row for name, row in rows.items() if row})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build/bench")
    figures = Figures(parser.parse_args().folder)
    block = re.compile(
        rf"(<!-- figures: (\w+) on {figures.kind} -->\n).*?(<!-- end -->)", re.DOTALL
    )
    for page in PAGES:
        text = block.sub(lambda m: f"{m[1]}{getattr(figures, m[2])()}\n{m[3]}", page.read_text())
        page.write_text(text)
    (ROOT / f"docs/performance-{figures.kind}.svg").write_text(figures.svg())


if __name__ == "__main__":
    main()
