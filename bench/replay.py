"""Times the replay of a graph of small operators, beside launching them one by one."""

import statistics
import time
from collections.abc import Callable

import torch

OPERATORS = 500


def _seconds(run: Callable[[], object]) -> tuple[float, float]:
    """The medians of the caller's time, and of the time until an idle device has finished."""
    host, whole = [], []
    for _ in range(21):
        torch.accelerator.synchronize()
        start = time.perf_counter()
        run()
        host.append(time.perf_counter() - start)
        torch.accelerator.synchronize()
        whole.append(time.perf_counter() - start)
    return statistics.median(host), statistics.median(whole)


def main() -> dict[str, tuple[float, float]]:
    from torch_ext import DEVICE_NAME, device

    x = torch.ones(1024, device=DEVICE_NAME)

    def chain() -> torch.Tensor:
        y = x
        for _ in range(OPERATORS // 2):
            y = y * 0.5 + x
        return y

    graph = device.Graph()
    with device.graph(graph):
        chain()
    seconds = {"eager": _seconds(chain), "replayed": _seconds(graph.replay)}
    for label, (host, whole) in seconds.items():
        print(
            f"{OPERATORS} operators, {label}: host {host * 1e6:.1f} us, {whole * 1e3:.2f} ms in all"
        )
    return seconds


if __name__ == "__main__":
    main()
