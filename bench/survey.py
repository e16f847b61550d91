"""Looks for slow paths: each family in each way of calling and each dtype, on random shapes.

A ratio is the device's time over CUDA's, or else over the CPU's plus one launch, so that tiny cases
do not all lead.
"""

import argparse
import itertools
import math
import random
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace

import measure
import peers
import ratios
import torch
from calling import WAYS, Operators
from case import LAYOUTS, Case
from measure import Call, Row
from sympy import nextprime
from torch.utils._pytree import tree_leaves

DTYPES = ("float32", "float16", "bfloat16", "float64")
ATTEMPTS = 30
MOST_GROWTH = 32


@dataclass(frozen=True)
class Draw:
    family: str
    way: str
    dtype: str
    index: int
    layout: str
    shape: tuple[int, int]

    @property
    def case(self) -> Case:
        case = measure.cases_of(self.family)[self.index]
        dtype = getattr(torch, self.dtype) if case.dtype.is_floating_point else case.dtype
        # Halves tie often, which moves gradients, and the CPU rounds their sums at each step.
        sums_rows = case.name in ("embedding step", "embedding_bag step")
        loose = (self.way == "autograd" or sums_rows) and dtype.itemsize == 2
        one_answer = case.one_answer and not loose
        return replace(case, dtype=dtype, layout=self.layout, one_answer=one_answer)

    @property
    def label(self) -> str:
        return "{} {} {}x{}".format(self.case.label, self.way, *self.shape)

    def prepare(self, device: str) -> Call:
        return WAYS[self.way](self.case.call, self.case.arguments(self.shape, device), device)


def _shape(chance: random.Random, elements: int) -> tuple[int, int]:
    def prime_near(size: int) -> int:
        return int(nextprime(chance.randint(size // 2, size)))

    side, thin = math.isqrt(elements), chance.randint(2, 9)
    tile = 2 ** chance.randint(3, 8)
    rows, columns = chance.choice(
        [
            (prime_near(side), prime_near(side)),
            (prime_near(elements // thin), thin),
            (chance.randint(1, 40), thin),
            (elements // tile + 1, tile + 1),
            (side + 1, side + 1),
        ]
    )
    return chance.choice([(rows, columns), (columns, rows)])


def _applies(draw: Draw, elements: int) -> bool:
    """Whether the CPU takes it. Some cases square a side, which a tall matrix cannot afford."""
    with suppress(Exception), Operators() as seen:
        draw.case.bind(draw.shape, "meta")()
    tensors = [x for x in tree_leaves(seen.calls) if isinstance(x, torch.Tensor)]
    if any(x.numel() > MOST_GROWTH * elements for x in tensors):
        return False
    with suppress(Exception):
        draw.prepare("cpu")()
        return True
    return False


def _draw(seed: int, elements: int, family: str, way: str, dtype: str) -> Draw | None:
    """It depends on no other draw, so that a narrower survey repeats it."""
    chance, count = random.Random(f"{seed} {family} {way} {dtype}"), len(measure.cases_of(family))
    for _ in range(ATTEMPTS):
        index, layout = chance.randrange(count), chance.choice(LAYOUTS)
        draw = Draw(family, way, dtype, index, layout, _shape(chance, elements))
        if _applies(draw, elements):
            return draw
    return None


def _time(draw: Draw, device: str, name: str) -> Row:
    if name == "torchvulkan" and draw.way == "compiled":
        return {}
    return measure.timed(draw.prepare, 0.03, device, name)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--family", nargs="+", choices=measure.FAMILIES, default=measure.FAMILIES)
    parser.add_argument("--way", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--dtype", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--elements", type=int, default=2**20, help="the most, roughly")
    parser.add_argument("--peers", action="store_true", help="time torchvulkan too")
    return parser.parse_args()


def main() -> None:
    options = _options()
    warnings.simplefilter("ignore")
    print(f"--seed {options.seed}")
    rows: dict[str, Row] = {}
    with peers.present() as others:
        # Imported here, because a peer imports this file and must keep its own accelerator.
        from torch_ext import DEVICE_NAME, strict

        sides = peers.with_ours([p for p in others if options.peers or p.name == "cuda"])
        launch = measure.seconds_per_call(Case("", torch.neg), 1, DEVICE_NAME)
        for cell in itertools.product(options.family, options.way, options.dtype):
            if not (draw := _draw(options.seed, options.elements, *cell)):
                continue
            label = f"{draw.family}: {draw.label}"
            with strict():
                row = rows[label] = peers.compare(
                    sides, _time, draw, one_answer=draw.case.one_answer, patience=10
                )
            if "cpu" in row:
                row["cpu"] += launch
            print(ratios.line(label, row), flush=True)
    print("\nSorted, with the worst last:")
    for label in ratios.over(sides[1].name, rows):
        print(ratios.line(label, rows[label]))
    ratios.summarise("survey", rows)
    sys.exit(ratios.exit_status(rows))


if __name__ == "__main__":
    main()
