"""What the host may and may not do while the device is busy, on a device that the test holds up."""

import os
import signal
import threading
from contextlib import contextmanager

import pytest
import torch

import torch_ext
from torch_ext import DEVICE_NAME, device

SPIN = """
kernel void spin(Output spins, Input gate) {
  int turn = 0;
  while (turn < 30000 && load_int(gate, turn & 1) == 0) ++turn;
  if (THREAD == 0) store(spins, 0, turn);
}
"""


@pytest.fixture(scope="module")
def stalled():
    """`with stalled(stream) as release:` keeps the stream busy until then, or for many seconds.

    Lavapipe compiles nothing meanwhile, so a test must have run its operators once before.
    """
    spin = torch_ext.compile_shader(SPIN).spin

    @contextmanager
    def stall(stream=None):
        gate = torch_ext.to_memory(torch.zeros(2, dtype=torch.int32), "host")
        flags = torch_ext.host_view(gate)
        with device.stream(stream):
            spin(torch.empty_like(gate), gate, threads=2**22)
        try:
            yield lambda: flags.fill(1)
        finally:
            flags.fill(1)
            device.synchronize()

    return stall


def test_events_streams_and_their_followers_are_pending(stalled):
    side = device.Stream()
    with stalled():
        event = device.current_stream().record_event()
        side.wait_event(event)
        assert not (event.query() or side.query() or device.current_stream().query())
    assert event.query() and side.query()


def test_non_blocking_copies_return_at_once_and_hold_their_pinned_block(stalled):
    x = torch.arange(1000.0).to(DEVICE_NAME)
    with stalled():
        source = torch.ones(1000).pin_memory()
        address = source.data_ptr()
        old, new = x.to("cpu", non_blocking=True), x.copy_(source, non_blocking=True)
        del source
        assert torch.zeros(1000).pin_memory().data_ptr() != address
        assert not device.current_stream().query()
    assert torch.equal(old, torch.arange(1000.0)) and new.cpu().eq(1).all()


def test_a_recorded_block_waits_for_the_other_stream(stalled):
    def waiting():
        stats = device.memory_stats()
        return stats["active_bytes.all.current"] - stats["allocated_bytes.all.current"]

    side = device.Stream()
    x = torch.empty(1024, dtype=torch.uint8, device=DEVICE_NAME)
    address = x.data_ptr()
    with stalled(side):
        x.record_stream(side)
        del x
        assert torch.empty(1024, dtype=torch.uint8, device=DEVICE_NAME).data_ptr() != address
        assert waiting() == 1024
    assert waiting() == 0


def flood(x):
    """Launches more than a stream lets the host run ahead."""
    for _ in range(20_000):
        x.zero_()


WAITS = {
    "item": lambda x: x.item(),
    "cpu": lambda x: x.cpu(),
    "device": lambda x: device.synchronize(),
    "accelerator": lambda x: torch.accelerator.synchronize(),
    "stream": lambda x: device.current_stream().synchronize(),
    "event": lambda x: device.current_stream().record_event().synchronize(),
    "empty_cache": lambda x: device.empty_cache(),
    "flood": flood,
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_a_wait_lets_other_threads_run_and_ends_at_ctrl_c(stalled, wait):
    x = torch.zeros(1, device=DEVICE_NAME).zero_()
    with stalled():
        # The timer's thread needs the GIL.
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            wait(x)
        assert not device.current_stream().query()
    assert (x + 1).item() == 1
