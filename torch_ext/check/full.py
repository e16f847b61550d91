"""`python -m torch_ext check --full`: runs every case, and prints a report."""

import importlib.metadata
import os
import platform
import textwrap
import time
from contextlib import closing
from functools import partial

import torch

from torch_ext import device, strict
from torch_ext._native import C
from torch_ext.check import engines, speeds, workloads
from torch_ext.check.worker import Task, Worker

CASES = engines.CASES | workloads.CASES
GROUPS = [*CASES, "speed"]
PATIENCE = 300  # Seconds for one case.


def plans() -> dict[str, list[str]]:
    """A software driver also stands in for a GPU. A GPU never takes that driver's strategies."""
    stands_in = device.get_device_properties().is_software
    return {"": []} | ({" with a GPU's plans": ["class=gpu"]} if stands_in else {})


def run_case(group: str, name: str, settings: list[str]) -> None:
    torch.manual_seed(0)
    C.tune(settings)
    try:
        with strict():
            CASES[group][name]()
    finally:
        C.tune([])


def _tasks(group: str) -> dict[str, Task]:
    if group == "speed":
        return {name: partial(speeds.measure, name) for name in speeds.CASES}
    return {
        name + suffix: partial(run_case, group, name, settings)
        for suffix, settings in plans().items()
        for name in CASES[group]
    }


def _describe_host() -> str:
    installed = importlib.metadata.distributions(name="torch_ext")
    version = next((package.version for package in installed), "from source")
    settings = [f"{k}={v}" for k, v in sorted(os.environ.items()) if k.startswith("TORCH_EXT_")]
    host = [f"torch_ext {version}", f"Python {platform.python_version()}", platform.platform()]
    return ", ".join(host + settings)


def _report(worker: Worker, group: str) -> list[bool]:
    start = time.monotonic()
    print(f"{group:13}", end="", flush=True)
    outcomes = {name: worker.run(task) for name, task in _tasks(group).items()}
    passed = [outcome.passed for outcome in outcomes.values()]
    print(f"{sum(passed):3} of {len(passed):<3}{time.monotonic() - start:5.0f} s")
    for name, outcome in outcomes.items():
        if not outcome.passed:
            print(f"  FAILED {name}: {textwrap.shorten(outcome.text, 400)}")
        elif outcome.text:
            print(f"  {name:44}{outcome.text}")
    return passed


def run(groups: list[str]) -> bool:
    """Test the first device in these groups, or else in all. True if every case passes."""
    print(_describe_host(), end="\n\n")
    with closing(Worker(PATIENCE)) as worker:
        passed = [result for group in groups or GROUPS for result in _report(worker, group)]
    print(f"\n{sum(passed)} passed, {passed.count(False)} failed", flush=True)
    return all(passed)
