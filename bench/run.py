"""Times the operators beside the CPU and the peers, and then what surrounds the operators."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import measure
import overheads
import peers
import ratios
import replay
import torch
from case import Case
from measure import Row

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


def _time(family: str, index: int, elements: int, device: str, name: str) -> Row:
    case = measure.cases_of(family)[index]
    row = measure.timed(partial(case.bind, elements), measure.SECONDS_PER_CASE, device, name)
    if device != "cpu":
        row[f"{name} host"] = measure.host_seconds_per_call(case, SMALL, device)
    if name == "device" and case.flops:
        row["flops"] = case.flops(*case.arguments(elements, "meta"))
    return row


def _swept(case: Case, options: argparse.Namespace) -> Iterator[float]:
    from torch_ext import DEVICE_NAME
    from torch_ext._native import C

    for settings in options.sweep:
        C.tune(settings.split(","))
        yield measure.seconds_per_call(case, options.elements, DEVICE_NAME)
    C.tune([])


def _line(label: str, row: Row, swept: Iterator[float]) -> str:
    line = ratios.line(label, row)
    if "device" in row:
        line += f"  host {row['device host'] * 1e6:.1f} us"
        line += f"  {row['flops'] / row['device'] / 1e9:.0f} GFLOP/s" if "flops" in row else ""
    return line + "".join(f"  | {seconds * 1e3:.3f}" for seconds in swept)


def _time_operators(
    options: argparse.Namespace, sides: list[peers.Local | peers.Peer]
) -> dict[str, dict[str, Row]]:
    families: dict[str, dict[str, Row]] = {}
    for family in options.family or measure.FAMILIES:
        for index, case in enumerate(measure.cases_of(family)):
            if re.search(options.match, case.label):
                work = _time, family, index, options.elements
                row = families.setdefault(family, {})[case.label] = peers.compare(
                    sides, *work, one_answer=case.one_answer, patience=options.patience
                )
                print(_line(case.label, row, _swept(case, options)), flush=True)
    for family, rows in families.items():
        ratios.summarise(family, rows)
    ratios.summarise("all", ratios.together(families))
    return families


def _time_start_up() -> Row:
    runs = [subprocess.check_output([sys.executable, "-c", START_UP]).split() for _ in range(3)]
    imported, first = (statistics.median(map(float, times)) for times in zip(*runs, strict=True))
    print(f"import torch_ext: {imported:.3f} s, first result: {first:.3f} s")
    return {"import": imported, "first result": first}


def _overheads_of(device: str, name: str) -> Row:
    return {name: overheads.on_device(device)}


def _time_overheads(others: list[peers.Peer]) -> Row:
    from torch_ext import DEVICE_NAME, device

    sides = {"cpu": overheads.on_host()}
    for peer in others:
        if peer.name == "cuda":
            sides["cuda"] = peer.measure(_overheads_of)["cuda"]
    ours = overheads.on_device(DEVICE_NAME)
    overheads.report(ours, sides, device.get_device_properties().is_software)
    return sides | {"device": ours}


def _processor() -> str:
    name = torch.cpu.get_capabilities()["cpu_name"]
    return f"{name} with {torch.backends.cpu.get_cpu_capability()}"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=measure.FAMILIES)
    parser.add_argument("--match", default="", help="only cases whose label has this pattern")
    parser.add_argument("--elements", type=int, help="default: 2^20, or 2^26 on a real GPU")
    parser.add_argument(
        "--sweep",
        nargs="+",
        default=[],
        metavar="SETTINGS",
        help="also time under each of these, such as workgroup=128,packet_bytes=32",
    )
    parser.add_argument("--patience", type=float, default=8, help="a peer's seconds for one case")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--overheads", action="store_true", help="only transfers and the like")
    parser.add_argument("--json", type=Path, help="also write the seconds here")
    return parser.parse_args()


def main() -> None:
    options = _options()
    with peers.present() as others:
        # Imported here, because a peer imports this file and must keep its own accelerator.
        from torch_ext import device, info, strict

        has, threads = device.get_device_properties(), torch.get_num_threads()
        options.elements = options.elements or 2 ** (20 if has.is_software else 26)
        print(f"PyTorch {torch.__version__} on {threads} threads\n{info.describe(0)}")
        others = [] if options.alone else others
        whole = not (options.family or options.match or options.overheads)
        results: Row = {"elements": options.elements, "threads": threads, "device": vars(has)}
        results["processor"] = _processor()
        sides = peers.with_ours(others)
        with strict():
            results["families"] = {} if options.overheads else _time_operators(options, sides)
        if whole or options.overheads:
            results["overheads"] = _time_overheads(others)
        if whole:
            results |= {"replay": replay.main(), "start-up": _time_start_up()}
        results["versions"] = {side.name: side.version for side in sides}
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    sys.exit(ratios.exit_status(ratios.together(results["families"])))


if __name__ == "__main__":
    main()
