"""Backends that are each timed in a process of its own, since a process has only one accelerator.

Run as a script, this file is that process.
"""

import importlib
import multiprocessing
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import measure
import torch
from measure import Row

DEVICES = {"device": "privateuseone", "cpu": "cpu", "cuda": "cuda", "torchvulkan": "vulkan"}
TORCHVULKAN_PYTHON = Path(__file__).parents[1] / ".venv-torchvulkan/bin/python"
SECONDS_TO_START, SECONDS_TO_STOP = 120, 10


class Peer:
    """A case that the peer cannot run costs only that case: the next one gets a fresh process."""

    def __init__(self, name: str, python: str | Path = sys.executable, adapter: str = "") -> None:
        self.name, self.version = name, ""
        self._command = [str(python), __file__, name, adapter, Path(sys.argv[0]).stem]
        self._process: subprocess.Popen[bytes] | None = None

    def measure(self, function: Callable[..., Row], *arguments: Any, patience: float = 60) -> Row:
        """What `function(*arguments, device, name)` returns in the peer, or why it did not."""
        process = self._process or self._start()
        self._pipe.send((function, arguments))
        try:
            if self._pipe.poll(patience):
                row: Row = self._pipe.recv()
                return row
            problem = f"{measure.TOO_SLOW}: no answer in {patience:g} s"
        except (EOFError, ConnectionError):
            problem = f"{measure.CRASHES}: exit status {process.wait()}"
        process.kill()
        self.stop()
        return {f"{self.name} problem": problem}

    def stop(self) -> None:
        """The peer saves its caches, and gives its device's memory back."""
        if self._process:
            self._pipe.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(SECONDS_TO_STOP)
            self._process.kill()
            self._process.wait()
            self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            command = [*self._command, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        if not self._pipe.poll(SECONDS_TO_START):
            raise TimeoutError(f"{self.name} did not start")
        self.version = self._pipe.recv()
        return self._process


class Local:
    """A side that this process times itself, as a Peer would."""

    def __init__(self, name: str) -> None:
        self.name, self.version = name, f"PyTorch {torch.__version__}"

    def measure(self, function: Callable[..., Row], *arguments: Any, patience: float = 0) -> Row:
        try:
            return function(*arguments, DEVICES[self.name], self.name)
        except Exception as error:
            return {f"{self.name} problem": measure.describe(error)}


def with_ours(others: list[Peer]) -> list[Local | Peer]:
    """All sides of a comparison. The CPU is the yardstick only where CUDA cannot be."""
    has_cuda = any(peer.name == "cuda" for peer in others)
    return [Local("device"), *([] if has_cuda else [Local("cpu")]), *others]


def compare(
    sides: Iterable[Local | Peer],
    function: Callable[..., Row],
    *arguments: Any,
    one_answer: bool,
    patience: float,
) -> Row:
    row: Row = {}
    for side in sides:
        row |= side.measure(function, *arguments, patience=patience)
    return measure.judge(row, one_answer)


@contextmanager
def present() -> Iterator[list[Peer]]:
    """CUDA if there is one, and torchvulkan if `make bench` has installed it."""
    has_cuda = torch.cuda.is_available()
    from torch_ext import device

    # A process that starts after our device inherits the path to its driver.
    adapter = device.get_device_properties().name
    peers = [Peer("cuda")] if has_cuda else []
    if TORCHVULKAN_PYTHON.exists():
        peers.append(Peer("torchvulkan", TORCHVULKAN_PYTHON, adapter))
    try:
        yield peers
    finally:
        for peer in peers:
            peer.stop()


def _load_torchvulkan(adapter: str) -> str:
    backend = importlib.import_module("torchvulkan")
    names = [backend.get_device_name(index) for index in range(backend.device_count())]
    if adapter not in names:
        raise RuntimeError(f"torchvulkan does not see {adapter}, only {names}")
    backend.set_device(names.index(adapter))
    torch.set_warn_always(True)  # It otherwise reports only its first fallback.
    return f"{backend.__version__} on "


def _serve(name: str, adapter: str, script: str, descriptor: str) -> None:
    pipe = Connection(int(descriptor))
    warnings.simplefilter("ignore")
    backend = _load_torchvulkan(adapter) if name == "torchvulkan" else ""
    if name == "device":
        importlib.import_module("torch_ext")
    if Path(__file__).with_name(f"{script}.py").exists():  # The caller's functions are in there.
        sys.modules["__main__"] = importlib.import_module(script)
    pipe.send(f"{backend}PyTorch {torch.__version__}")
    while True:
        function, arguments = pipe.recv()
        pipe.send(Local(name).measure(function, *arguments))


if __name__ == "__main__":
    with suppress(EOFError):
        _serve(*sys.argv[1:])
