"""Runs tasks in another process, so that a crash or a hang of the driver costs only one of them."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple

Task = Callable[[], str | None]

_SECONDS_TO_EXIT = 3


class Outcome(NamedTuple):
    passed: bool
    text: str


def _outcome_of(task: Task) -> Outcome:
    try:
        return Outcome(True, task() or "")
    except Exception as error:
        return Outcome(False, f"{type(error).__name__}: {error}")


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):  # The parent has finished, or was interrupted.
        connection.send("ready")  # Starting up does not count against a task's time.
        while True:
            connection.send(_outcome_of(connection.recv()))


class Worker:
    """Tasks must be picklable. Any failure may have lost the device, so a new process follows."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._process: BaseProcess | None = None

    def run(self, task: Task) -> Outcome:
        try:
            outcome = self._ask(task)
        except (EOFError, ConnectionError):
            assert self._process is not None
            self._process.join()
            code = self._process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            outcome = Outcome(False, f"The process died: {cause}")
        if not outcome.passed:
            self.close()
        return outcome

    def close(self) -> None:
        if self._process is not None:
            # A killed process would leave its semaphores behind, and Python would warn of them.
            self._connection.close()
            self._process.join(_SECONDS_TO_EXIT)
            self._process.kill()
            self._process.join()
            self._process = None

    def _ask(self, task: Task) -> Outcome:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,))
            self._process.start()
            theirs.close()
            self._connection.recv()
        self._connection.send(task)
        if not self._connection.poll(self._patience):
            return Outcome(False, f"No answer after {self._patience:g} s")
        outcome: Outcome = self._connection.recv()
        return outcome
