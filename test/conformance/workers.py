"""Runs jobs in forked processes, and outlives one that crashes or hangs."""

import multiprocessing
import time
from collections import Counter
from multiprocessing.connection import wait

_FORK = multiprocessing.get_context("fork")
# A process keeps every shader that it has compiled, which comes to gigabytes over a whole run.
JOBS_PER_PROCESS = 800


def _serve(work, pipe):
    for job in iter(pipe.recv, None):
        pipe.send(work(*job))


def _start(work):
    ours, theirs = _FORK.Pipe()
    process = _FORK.Process(target=_serve, args=(work, theirs), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def run_jobs(work, jobs, workers, timeout):
    """Gives (job, work(*job)) as jobs end. A string in the result's place says how one died.

    The caller must not have used the device, which cannot cross a fork.
    """
    waiting, idle, busy, served = list(reversed(jobs)), [], {}, Counter()
    while waiting or busy:
        while waiting and len(busy) < workers:
            process, pipe = idle.pop() if idle else _start(work)
            pipe.send(waiting[-1])
            busy[pipe] = process, waiting.pop(), time.monotonic() + timeout
        ready = wait(list(busy), timeout=1)
        for pipe, (process, job, deadline) in list(busy.items()):
            if pipe not in ready and time.monotonic() < deadline:
                continue
            del busy[pipe]
            try:
                result = pipe.recv() if pipe in ready else f"no answer in {timeout} s"
            except EOFError:
                process.join()
                result = f"crashed with status {process.exitcode}"
            served[process] += 1
            spent = isinstance(result, str) or served[process] == JOBS_PER_PROCESS
            process.kill() if spent else idle.append((process, pipe))
            yield job, result
    for process, _ in idle:
        process.kill()
