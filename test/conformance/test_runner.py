"""The conformance run notices what it is there to notice."""

import os
import re
import sys
import time
from pathlib import Path

from conformance import workers

# Each kernel replaces the device's own. trunc stays as it is.
PLANTED = """
    import signal, sys, torch
    from conformance.__main__ import main

    def falls_back(x):
        torch._test_functorch_fallback(x, x)
        return x.cpu().floor().to(x.device)

    library = torch.library.Library("aten", "IMPL")
    for name, kernel in {
        "neg": lambda x: x * -1.0001,
        "ceil.out": lambda x, out: out.resize_(x.shape).zero_(),
        "tanh_backward": lambda gradient, y: gradient.clone(),
        "floor": falls_back,
        "exp": lambda x: signal.raise_signal(signal.SIGKILL),
    }.items():
        library.impl(name, kernel, "PrivateUse1")
    sys.argv[1:] = ["neg|ceil|tanh|floor|exp|trunc", "--dtypes", "float32", "--most", "2"]
    sys.exit(main())
"""


def test_planted_faults_are_each_reported(run_script):
    folders = [str(Path(__file__).parents[1]), *sys.path]
    done = run_script(PLANTED, check=False, PYTHONPATH=os.pathsep.join(folders))
    assert done.returncode == 1
    for report in [
        r"FAILED neg float32: \d x plain.* elements differ",
        r"FAILED ceil float32: \d x out.* elements differ",
        r"FAILED tanh float32: \d x gradient.* gradient of args\[0\]",
        r"FAILED floor float32: no shader for aten::_test_functorch_fallback",
        r"FAILED exp float32: crashed with status -9",
        r"1 passed, 5 failed",
    ]:
        assert re.search(report, done.stdout), done.stdout + done.stderr


def test_the_run_goes_on_after_a_job_hangs():
    results = dict(workers.run_jobs(time.sleep, [(600,), (0,)], workers=1, timeout=2))
    assert results == {(600,): "no answer in 2 s", (0,): None}


def test_a_worker_is_replaced_after_its_share_of_jobs(monkeypatch):
    monkeypatch.setattr(workers, "JOBS_PER_PROCESS", 2)
    pids = [pid for _, pid in workers.run_jobs(os.getpid, [()] * 4, workers=1, timeout=60)]
    assert pids[0] == pids[1] != pids[2] == pids[3]
