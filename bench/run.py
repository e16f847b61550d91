"""Times the operators beside the CPU, and beside CUDA where there is one."""

import argparse
import json
import multiprocessing
import re
import statistics
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import measure
import overheads
import replay
import torch
from case import Case

SMALL = 1024
# Runs in a fresh process.
START_UP = """
import time, torch
start = time.perf_counter()
import torch_ext
imported = time.perf_counter()
torch.logspace(0, 3, 1_000_000, device=torch_ext.DEVICE_NAME)[-1].item()
print(imported - start, time.perf_counter() - imported)
"""

Row = dict[str, float]


def _time_cuda(family: str, index: int, elements: int) -> Row:
    case = measure.cases_of(family)[index]
    return {
        "cuda": measure.seconds_per_call(case, elements, "cuda"),
        "cuda host": measure.host_seconds_per_call(case, SMALL, "cuda"),
    }


def _time_here(case: Case, options: argparse.Namespace) -> Row:
    import torch_ext
    from torch_ext._native import C

    name = torch_ext.DEVICE_NAME
    row = {"cpu": measure.seconds_per_call(case, options.elements, "cpu")}
    with torch_ext.strict():
        for settings in options.sweep:
            C.tune(settings.split(","))
            row[settings] = measure.seconds_per_call(case, options.elements, name)
        C.tune([])
        row["device"] = measure.seconds_per_call(case, options.elements, name)
        row["small cpu"] = measure.seconds_per_call(case, SMALL, "cpu")
        row["small"] = measure.seconds_per_call(case, SMALL, name)
        row["host"] = measure.host_seconds_per_call(case, SMALL, name)
    if case.flops:
        row["flops"] = case.flops(*case.arguments(options.elements, "cpu"))
    return row


def _line(label: str, row: Row, sweep: list[str]) -> str:
    line = (
        f"{label:46}{row['cpu'] * 1e3:9.2f}{row['device'] * 1e3:9.2f}"
        f"{row['device'] / row['cpu']:7.2f}"
        f"{row['small cpu'] * 1e6:10.1f}{row['small'] * 1e6:8.1f}{row['host'] * 1e6:7.1f}"
    )
    if "flops" in row:
        line += f"  {row['flops'] / row['device'] / 1e9:.0f} GFLOP/s"
    if "cuda" in row:
        line += (
            f"  CUDA {row['cuda'] * 1e3:.3f} ms, {row['device'] / row['cuda']:.2f}x,"
            f" host {row['cuda host'] * 1e6:.1f} us"
        )
    return line + "".join(f"  | {row[settings] * 1e3:.3f}" for settings in sweep)


def _summarise(title: str, rows: dict[str, Row]) -> None:
    for peer in ("cpu", "cuda"):
        ratios = {label: row["device"] / row[peer] for label, row in rows.items() if peer in row}
        if ratios:
            worst = max(ratios, key=ratios.__getitem__)
            print(
                f"{title}: {statistics.geometric_mean(ratios.values()):.2f}x the time of {peer} "
                f"in geometric mean over {len(ratios)} cases, worst {ratios[worst]:.2f}x ({worst})"
            )
    host = statistics.median(row["host"] for row in rows.values())
    print(f"{title}: median host time {host * 1e6:.2f} us")


def _time_start_up() -> None:
    runs = [subprocess.check_output([sys.executable, "-c", START_UP]).split() for _ in range(3)]
    imported, first = (statistics.median(map(float, times)) for times in zip(*runs, strict=True))
    print(f"import torch_ext: {imported:.3f} s, first result: {first:.3f} s")


def _time_overheads(cuda: ProcessPoolExecutor | None) -> None:
    from torch_ext import DEVICE_NAME, device

    peers = {"cpu": overheads.on_host()}
    if cuda:
        peers["cuda"] = cuda.submit(overheads.on_device, "cuda").result()
    is_software = device.get_device_properties().is_software
    overheads.report(overheads.on_device(DEVICE_NAME), peers, is_software)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=measure.FAMILIES)
    parser.add_argument("--match", default="", help="only cases whose label has this pattern")
    parser.add_argument("--elements", type=int, help="default: 2^24, or 2^26 on a real GPU")
    parser.add_argument(
        "--sweep",
        nargs="+",
        default=[],
        metavar="SETTINGS",
        help="also time under each of these, such as workgroup=128,packet_bytes=32",
    )
    parser.add_argument("--overheads", action="store_true", help="only transfers and the like")
    parser.add_argument("--json", type=Path, help="also write the seconds here")
    return parser.parse_args()


def main() -> None:
    options = _options()
    has_cuda = torch.cuda.is_available()
    # Imported here, because CUDA's process imports this file and must keep its own accelerator.
    from torch_ext import device, info

    print(f"PyTorch {torch.__version__} on {torch.get_num_threads()} threads\n{info.describe(0)}")
    options.elements = options.elements or 2 ** (
        24 if device.get_device_properties().is_software else 26
    )
    results: dict[str, dict[str, Row]] = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as cuda:
        if options.overheads or not (options.family or options.match):
            _time_overheads(cuda if has_cuda else None)
        if options.overheads:
            return
        print(f"{'':46}{f'{options.elements} elements, ms':>25}{f'{SMALL} elements, us':>25}")
        print(f"{'':46}{'cpu':>9}{'device':>9}{'ratio':>7}{'cpu':>10}{'device':>8}{'host':>7}")
        for family in options.family or measure.FAMILIES:
            for index, case in enumerate(measure.cases_of(family)):
                if not re.search(options.match, case.label):
                    continue
                row = _time_here(case, options)
                if has_cuda:
                    row |= cuda.submit(_time_cuda, family, index, options.elements).result()
                results.setdefault(family, {})[case.label] = row
                print(_line(case.label, row, options.sweep), flush=True)
    for family, rows in results.items():
        _summarise(family, rows)
    if not (options.family or options.match):
        replay.main()
        _time_start_up()
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
