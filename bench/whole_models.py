"""Times whole models beside the CPU and the peers."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import measure
import peers
import ratios
import torch
from architectures import ARCHITECTURES, SIZES, Size, Task
from live_tensors import LiveTensors
from measure import Row

NEW_TOKENS = 16
SECONDS_PER_JOB = 0.7
MEBIBYTE = 2**20


@lru_cache(maxsize=1)
def _built(architecture: str, size: Size) -> Task:
    torch.manual_seed(0)
    return ARCHITECTURES[architecture](size)


@dataclass(frozen=True)
class Job:
    """In bfloat16, training keeps float32 weights and uses autocast."""

    architecture: str
    work: str
    dtype: torch.dtype
    size: Size

    @property
    def label(self) -> str:
        return f"{self.architecture} {self.work} {str(self.dtype).removeprefix('torch.')}"

    def prepare(self, device: str) -> Callable[[], object]:
        task = _built(self.architecture, self.size)
        if self.work == "training":
            return training_step(task.copy_to(device), device, self.dtype)
        task = task.copy_to(device, self.dtype)
        model: Any = task.model.eval()
        if self.work == "inference":
            return torch.inference_mode()(task.predict)
        prompt = task.inputs["input_ids"][:1, :8]
        return lambda: model.generate(prompt, max_new_tokens=NEW_TOKENS, do_sample=False)


def training_step(task: Task, device: str, dtype: torch.dtype) -> Callable[[], object]:
    optimizer = torch.optim.AdamW(task.model.parameters(), lr=1e-4, fused=True)

    def step() -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=dtype == torch.bfloat16):
            loss = task.loss()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def _jobs(size: Size) -> Iterator[Job]:
    for architecture in ARCHITECTURES:
        for dtype in (torch.float32, torch.bfloat16) if size == "large" else (torch.float32,):
            for work in ("inference", "training", *["decoding"] * (architecture == "llama")):
                yield Job(architecture, work, dtype, size)


def best_seconds(call: Callable[[], object], device: str) -> float:
    call()  # Compiles the shaders.
    return measure.best_seconds(call, device, SECONDS_PER_JOB)


def _memory(call: measure.Call, name: str) -> Row:
    resting = torch.accelerator.memory_allocated()
    torch.accelerator.reset_peak_memory_stats()
    call()
    row = {f"{name} peak": torch.accelerator.max_memory_allocated()}
    if name == "device":
        with LiveTensors() as live:
            call()
        row["live"] = resting + live.peak
    return row


def _measure(job: Job, device: str, name: str) -> Row:
    if device == "cpu" and job.dtype != torch.float32:  # Most processors would take minutes.
        return {}
    call, answer = measure.first_call(job.prepare, device)
    row = {name: measure.best_seconds(call, device, SECONDS_PER_JOB), f"{name} answer": answer}
    if job.work == "training" and name in ("device", "cuda"):
        row |= _memory(call, name)
    del call
    if device != "cpu":  # The next side needs the memory.
        torch.get_device_module(device).empty_cache()
    return row


def _line(label: str, row: Row) -> str:
    line = ratios.line(label, row)
    if peak := row.get("device peak"):
        line += f"  peak {peak / MEBIBYTE:.0f} MiB, {peak / row['live']:.2f}x the live tensors"
        if "cuda peak" in row:
            line += f", {peak / row['cuda peak']:.2f}x CUDA's"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only jobs whose label has this pattern")
    parser.add_argument("--size", choices=SIZES, help="default: small, or large on a real GPU")
    parser.add_argument("--patience", type=float, default=120, help="a peer's seconds for one job")
    parser.add_argument("--json", type=Path, help="also write the seconds and bytes here")
    options = parser.parse_args()
    rows: dict[str, Row] = {}
    with peers.present() as others:
        # Imported here, because a peer imports this file and must keep its own accelerator.
        import torch_ext
        from torch_ext.device import get_device_properties

        size: Size = options.size or ("small" if get_device_properties().is_software else "large")
        sides = peers.with_ours(others)
        for job in _jobs(size):
            if not re.search(options.match, job.label):
                continue
            # In bfloat16, backends part ways at the first near tie between two tokens.
            one_answer = job.work != "decoding" or job.dtype == torch.float32
            with torch_ext.strict():
                row = rows[job.label] = peers.compare(
                    sides, _measure, job, one_answer=one_answer, patience=options.patience
                )
            print(_line(job.label, row), flush=True)
    whole = {label: row for label, row in rows.items() if "decoding" not in label}
    ratios.summarise("inference and training", whole)
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    sys.exit(ratios.exit_status(rows))


if __name__ == "__main__":
    main()
