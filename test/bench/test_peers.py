"""A case counts for a peer only if the peer itself gave the right answer."""

import os
import warnings

import measure
import peers
import pytest
import torch

CASES = """
import os, time
def answers(device, name): return {name: os.getpid()}
def raises(device, name): raise ValueError("no such dtype")
def crashes(device, name): os._exit(7)
def hangs(device, name): time.sleep(600)
"""


def test_a_peer_outlives_its_failures(tmp_path, monkeypatch):
    (tmp_path / "troubles.py").write_text(CASES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    import troubles

    peer = peers.Peer("device")
    try:
        first = peer.measure(troubles.answers)
        raised = {"device problem": "raises: ValueError('no such dtype')"}
        assert peer.measure(troubles.raises) == raised
        assert peer.measure(troubles.answers) == first
        assert peer.measure(troubles.crashes) == {"device problem": "crashes: exit status 7"}
        hung = {"device problem": "takes too long: no answer in 0.1 s"}
        assert peer.measure(troubles.hangs, patience=0.1) == hung
        assert peer.measure(troubles.answers)["device"] != first["device"]
    finally:
        peer.stop()


def falls_back(x):
    warnings.warn("Falling back to CPU.", stacklevel=1)
    return x


def prints_that_it_falls_back(x):
    os.write(2, b"Warning: Falling back to CPU.\n")
    return x


def check(on_device, on_cpu=lambda x: x):
    def prepare(device):
        x = torch.linspace(1, 2, 50).to(device)
        return lambda: (on_cpu if x.is_cpu else on_device)(x)

    sides = peers.Local("device"), peers.Local("cpu")
    return peers.compare(sides, measure.timed, prepare, 0, one_answer=True, patience=0)


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (falls_back, measure.FALLS_BACK),
        (prints_that_it_falls_back, measure.FALLS_BACK),
        (lambda x: x.flip(0), measure.WRONG),
        (lambda x: x[1:], measure.WRONG),
        (lambda x: x.masked_fill(x == 2, torch.nan), measure.WRONG),
    ],
)
def test_a_wrong_or_borrowed_answer_is_not_timed(call, problem):
    row = check(call)
    assert row.keys() == {"cpu", "device problem"}
    assert row["device problem"].startswith(problem)


def test_rounding_and_random_draws_are_not_wrong():
    assert check(lambda x: x.bfloat16()).keys() == {"cpu", "device"}
    assert check(torch.rand_like, torch.rand_like).keys() == {"cpu", "device"}
