"""`python -m torch_ext check`."""

import atexit
import os
import re
import time
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection

import pytest
import torch

import torch_ext
from torch_ext.__main__ import main
from torch_ext._native import C
from torch_ext.check import full
from torch_ext.check.worker import Worker
from torch_ext.testing import assert_matches_cpu


def test_the_full_check_passes_and_reaches_every_engine():
    with torch_ext.profile() as profile:
        for settings in full.plans().values():
            for group, cases in full.CASES.items():
                for name in cases:
                    full.run_case(group, name, settings)
    reached = {row.name.split()[0] + ".comp" for row in profile.shaders}
    engines = {name for name in C.shader_files() if name.endswith(".comp")}
    if len(full.plans()) == 1:
        engines.remove("attention_lanes.comp")
    if not torch.privateuseone.get_device_properties().capabilities["cooperative_matrix"]:
        engines.remove("attention_matrices.comp")
    # Two frame generated kernels, which have names of their own. The third runs once in a process.
    assert engines - reached <= {"user.comp", "fused.comp", "matrix_layout.comp"}


def test_the_report_has_capabilities_counts_and_speeds(capsys):
    assert main(["check", "--full", "algebra", "speed"]) == 0
    printed = capsys.readouterr().out
    assert "cooperative_matrix" in printed and printed.endswith(" passed, 0 failed\n")
    assert re.search(r"\nalgebra +(\d) of \1 .*\n  mm float16 +[\d,.]+ GFLOP/s", printed, re.DOTALL)


def test_the_report_outlives_wrong_crashing_and_hanging_cases(monkeypatch, capsys):
    tasks = {
        "wrong": partial(assert_matches_cpu, torch.rand_like, torch.ones(9)),
        "crash": os.abort,
        "hang": partial(time.sleep, 1000),
        "right": partial(str, "still here"),
    }
    monkeypatch.setattr(full, "_tasks", lambda group: tasks)
    poll = Connection.poll
    # Only the hanging case meets a short limit, so a slow machine cannot fail the others.
    limits = iter([600, 600, 0.1, 600])
    monkeypatch.setattr(Connection, "poll", lambda self, _: poll(self, next(limits)))
    assert main(["check", "--full", "algebra"]) == 1
    printed = capsys.readouterr().out
    assert "FAILED wrong: AssertionError: rand_like(float32[9]) does not match" in printed
    assert "FAILED crash: The process died: Aborted" in printed
    assert "FAILED hang: No answer after" in printed
    assert printed.endswith("still here\n\n1 passed, 3 failed\n")


def test_the_worker_cleans_up_after_itself(tmp_path):
    folder = tmp_path / "removed at exit"
    folder.mkdir()
    with closing(Worker(600)) as worker:
        assert worker.run(partial(atexit.register, folder.rmdir)).passed
    assert not folder.exists()


def test_an_unknown_group_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["check", "--full", "produce"])
    assert "'produce' is none of the groups: elementwise" in capsys.readouterr().err
