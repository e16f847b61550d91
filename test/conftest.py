import logging
import os
import subprocess
import sys
import textwrap

import pytest
import torch

from torch_ext._native import C
from torch_ext.graphs import Graph


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["software", "gpu"])
def tuning(request):
    """Runs the test with each device class's launch plans."""
    C.tune([f"class={request.param}"])
    yield request.param
    C.tune([])


@pytest.fixture
def run_script(tmp_path):
    """`run_script(source, NAME="value")` runs Python in a new process, in `tmp_path`.

    It gives the CompletedProcess, and fails the test on a nonzero exit unless `check` is False.
    A variable set to None is removed from the environment.
    """

    def run(source, *, check=True, **variables):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        environment = {k: str(v) for k, v in (os.environ | variables).items() if v is not None}
        done = subprocess.run(
            [sys.executable, script],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def fresh_compiler(tmp_path_factory, monkeypatch):
    """torch.compile sees nothing that an earlier run has cached, and starts no processes."""
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")
    # pytest listens to loggers that do not propagate, and then this one dumps every graph.
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "propagate", True)
    torch.compiler.reset()


@pytest.fixture
def replays(monkeypatch):
    """The graphs that have been replayed, in order."""
    seen, replay = [], Graph.replay
    monkeypatch.setattr(Graph, "replay", lambda graph: seen.append(graph) or replay(graph))
    return seen
