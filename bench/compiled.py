"""Times torch.compile beside our eager mode, and beside CUDA's where there is one."""

import argparse
import json
import math
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import measure
import peers
import torch
from architectures import ARCHITECTURES, SIZES, Size
from case import Case
from measure import Row
from torch import Tensor
from whole_models import best_seconds, training_step

SMALL = 1024
HEAD = 64


def gelu(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return torch.softmax((scores * 0.125).masked_fill(mask, -math.inf), -1)


def adam_step(weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor) -> None:
    mean.lerp_(gradient, 0.1)
    square.mul_(0.999).addcmul_(gradient, gradient, value=0.001)
    weight.addcdiv_(mean, (square.sqrt() / 0.3).add_(1e-8), value=-1e-3)


def _heads_and_angles(x: Tensor) -> tuple[Tensor, ...]:
    heads = x.view(8, -1, HEAD)
    return heads, heads[0].cos(), heads[0].sin()


def _heads_and_mask(x: Tensor) -> tuple[Tensor, ...]:
    heads = x.view(8, -1, x.shape[1])
    return heads, heads[0] > 1.2


CASES = [
    Case("GELU", gelu),
    Case("RMS norm", rms_norm, prepare=lambda x: (x, x[0].clone())),
    Case("rotary embedding", rotary_embedding, prepare=_heads_and_angles),
    Case("softmax with a mask", masked_softmax, prepare=_heads_and_mask),
    Case("Adam step", adam_step, inputs=4),
]


def _time_chain(index: int, elements: int, device: str, name: str) -> Row:
    return {name: best_seconds(CASES[index].bind(elements, device), device)}


def _step(architecture: str, size: Size, device: str, compiled: bool) -> Callable[[], object]:
    """The loss and its gradients are compiled. The optimizer is the fused eager one."""
    torch.manual_seed(0)
    task = ARCHITECTURES[architecture](size).copy_to(device)
    if compiled:
        task.loss = torch.compile(task.loss)  # type: ignore[method-assign]
    return training_step(task, device, torch.float32)


def _time_step(architecture: str, size: Size, device: str, name: str) -> Row:
    return {name: best_seconds(_step(architecture, size, device, compiled=False), device)}


def _first_seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    torch.accelerator.synchronize()
    return time.perf_counter() - start


class Table:
    """Prints a line for each pair of an eager and a compiled call."""

    def __init__(self, title: str) -> None:
        self.rows: dict[str, Row] = {}
        self._gains: dict[str, list[float]] = {}
        print(f"\n{'':24}{'dispatches':>18}{'ms':>20}{'s to':>16}")
        print(f"{title:24}{'eager':>9}{'compiled':>9}{'eager':>10}{'compiled':>10}", end="")
        print(f"{'gain':>7}{'compile':>9}")

    def add(
        self, name: str, calls: list[Callable[[], object]], cuda: float | None, more: str = ""
    ) -> None:
        from torch_ext import DEVICE_NAME, profile

        compiling, counts = _first_seconds(calls[1]), []
        slow, fast = (best_seconds(call, DEVICE_NAME) for call in calls)
        for call in calls:
            with profile() as seen:
                call()
            counts.append(sum(row.calls for row in seen.shaders))
        row = {"eager": slow, "compiled": fast, "dispatches": counts, "compiling": compiling}
        self.rows[name] = row
        self._gains.setdefault("our", []).append(slow / fast)
        if cuda:
            row["cuda"] = cuda
            self._gains.setdefault("CUDA's", []).append(cuda / fast)
            more += f"  CUDA eager {cuda * 1e3:.3f} ms, gain {cuda / fast:.2f}"
        times = f"{slow * 1e3:10.2f}{fast * 1e3:10.2f}{slow / fast:7.2f}{compiling:9.1f}"
        print(f"{name:24}{counts[0]:9}{counts[1]:9}{times}{more}", flush=True)

    def summarise(self) -> None:
        for whose, gains in self._gains.items():
            print(f"{statistics.geometric_mean(gains):.2f}x {whose} eager speed in geometric mean")


def _time_chains(match: str, elements: int, device: str, cuda: peers.Peer | None) -> Table:
    table = Table(f"{elements} elements")
    for index, eager in enumerate(CASES):
        if re.search(match, eager.name):
            both = eager, replace(eager, call=torch.compile(eager.call, dynamic=False))
            arguments = eager.arguments(elements, device)
            theirs = cuda.measure(_time_chain, index, elements).get("cuda") if cuda else None
            hosts = [measure.host_seconds_per_call(case, SMALL, device) * 1e6 for case in both]
            calls: list[Callable[[], object]] = [partial(case.call, *arguments) for case in both]
            table.add(eager.name, calls, theirs, "  host {:.1f} and {:.1f} us".format(*hosts))
    table.summarise()
    return table


def _time_training(match: str, size: Size, device: str, cuda: peers.Peer | None) -> Table:
    table = Table(f"{size} training step")
    for name in ARCHITECTURES:
        if re.search(match, name):
            torch.compiler.reset()
            torch.accelerator.empty_cache()
            theirs = cuda.measure(_time_step, name, size).get("cuda") if cuda else None
            if cuda:
                cuda.stop()
            steps = [_step(name, size, device, on) for on in (False, True)]
            table.add(f"{name} training", steps, theirs)
    table.summarise()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only rows whose name has this pattern")
    parser.add_argument("--elements", type=int, help="default: 2^24, or 2^26 on a real GPU")
    parser.add_argument("--size", choices=SIZES, help="default: small, or large on a real GPU")
    parser.add_argument("--json", type=Path, help="also write the seconds here")
    options = parser.parse_args()
    with peers.present() as others:
        # Imported here, because a peer imports this file and must keep its own accelerator.
        import torch_ext
        from torch_ext.device import get_device_properties

        device, software = torch_ext.DEVICE_NAME, get_device_properties().is_software
        cuda = next((peer for peer in others if peer.name == "cuda"), None)
        one = torch.ones(1, device=device)
        started = _first_seconds(lambda: torch.compile(lambda x: x + 1)(one))
        print(f"The first torch.compile of a process: {started:.1f} s")
        elements = options.elements or 2 ** (24 if software else 26)
        size: Size = options.size or ("small" if software else "large")
        with torch_ext.strict():
            rows = _time_chains(options.match, elements, device, cuda).rows
            rows |= _time_training(options.match, size, device, cuda).rows
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # So that compile times are those of a first run.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        main()
