"""Times torch.compile beside our eager mode, and beside CUDA's where there is one."""

import argparse
import math
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import measure
import torch
from case import Case
from torch import Tensor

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


def _time_cuda(index: int, elements: int) -> float:
    return measure.seconds_per_call(CASES[index], elements, "cuda")


def _dispatches(case: Case, elements: int, device: str) -> int:
    import torch_ext

    arguments = case.arguments(elements, device)
    with torch_ext.profile() as profile:
        case.call(*arguments)
    return sum(row.calls for row in profile.shaders())


def _first_call_seconds(case: Case, elements: int, device: str) -> float:
    arguments = case.arguments(elements, device)
    start = time.perf_counter()
    case.call(*arguments)
    torch.accelerator.synchronize()
    return time.perf_counter() - start


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only cases whose name has this pattern")
    parser.add_argument("--elements", type=int, help="default: 2^24, or 2^26 on a real GPU")
    return parser.parse_args()


def main() -> None:
    options, has_cuda = _options(), torch.cuda.is_available()
    # Imported here, because CUDA's process imports this file and must keep its own accelerator.
    import torch_ext

    name = torch_ext.DEVICE_NAME
    software = torch_ext.device.get_device_properties().is_software
    elements = options.elements or 2 ** (24 if software else 26)
    started = _first_call_seconds(Case("", torch.compile(lambda x: x + 1)), SMALL, name)
    print(f"The first torch.compile of a process: {started:.1f} s")
    print(
        f"{'':20}{'dispatches':>17}{f'{elements} elements, ms':>26}{'':7}{'host, us':>17}{'s to':>9}"
    )
    print(f"{'':20}{'eager':>8}{'compiled':>9}{'eager':>17}{'compiled':>9}{'gain':>7}", end="")
    print(f"{'eager':>8}{'compiled':>9}{'compile':>9}")
    gains: dict[str, list[float]] = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as cuda, torch_ext.strict():
        for index, eager in enumerate(CASES):
            if not re.search(options.match, eager.name):
                continue
            both = eager, replace(eager, call=torch.compile(eager.call, dynamic=False))
            compiling = _first_call_seconds(both[1], elements, name)
            counts = [_dispatches(case, elements, name) for case in both]
            slow, fast = (measure.seconds_per_call(case, elements, name) for case in both)
            hosts = [measure.host_seconds_per_call(case, SMALL, name) for case in both]
            gains.setdefault("our", []).append(slow / fast)
            line = (
                f"{eager.name:20}{counts[0]:8}{counts[1]:9}{slow * 1e3:17.2f}{fast * 1e3:9.2f}"
                f"{slow / fast:7.2f}{hosts[0] * 1e6:8.1f}{hosts[1] * 1e6:9.1f}{compiling:9.2f}"
            )
            if has_cuda:
                theirs = cuda.submit(_time_cuda, index, elements).result()
                gains.setdefault("CUDA's", []).append(theirs / fast)
                line += f"  CUDA eager {theirs * 1e3:.3f} ms, gain {theirs / fast:.2f}"
            print(line, flush=True)
    for whose, some in gains.items():
        print(
            f"compiled: {statistics.geometric_mean(some):.2f}x {whose} eager speed in geometric mean"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # So that compile times are those of a first run.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
        main()
