"""Lavapipe runs submissions in order, so these tests leave the earlier work unsubmitted or long.

The validation way is what proves that a semaphore or a barrier lies between two accesses.
"""

import json
import threading
import time

import pytest
import torch

import torch_ext
from torch_ext import DEVICE_NAME, device

pytestmark = pytest.mark.core


@pytest.fixture
def side():
    yield device.Stream()
    device.synchronize()


def counted(steps, size=1000):
    x = torch.zeros(size, device=DEVICE_NAME)
    for _ in range(steps):
        x += 1
    return x


def test_each_thread_has_a_current_stream(side):
    default = device.default_stream()
    assert device.current_stream() == default != side
    with device.stream(side), device.stream(None):
        assert device.current_stream() == torch.accelerator.current_stream() == side
        seen = []
        thread = threading.Thread(target=lambda: seen.append(device.current_stream()))
        thread.start()
        thread.join()
        assert seen == [default]
    with torch.Stream(DEVICE_NAME) as generic:
        assert device.current_stream() == generic
    device.set_stream(side)
    assert isinstance(device.current_stream(), device.Stream) and device.current_stream() == side
    device.set_stream(default)


def test_priorities_and_any_number_of_streams():
    least, most = device.Stream.priority_range()
    assert [device.Stream(priority=p).priority for p in (3, least, most, -9)] == [0, 0, -1, -1]
    streams = [device.Stream() for _ in range(40)]
    assert len(set(streams)) == 32 and device.default_stream() not in streams


def test_streams_that_do_not_exist_are_refused(side):
    made_up = device.Stream(stream_id=999, device_index=0, device_type=side.device_type)
    for use in (device.set_stream, device.Stream.synchronize, counted(0).record_stream):
        with pytest.raises(RuntimeError, match="There is no stream 999"):
            use(made_up)
    with pytest.raises(RuntimeError, match="Expected a stream of"):
        counted(0).record_stream(torch.Stream("cpu"))
    with pytest.raises(ValueError, match="Expected a"):
        device.Stream("cpu")
    with pytest.raises(RuntimeError, match="Invalid device index 9"):
        device.Stream(9)


def test_a_stream_waits_for_another(side):
    for steps in range(1, 20):
        x = counted(steps)
        side.wait_stream(device.current_stream())
        with device.stream(side):
            x *= 2
        device.current_stream().wait_event(side.record_event())
        assert x[-1].item() == 2 * steps


def test_order_passes_through_a_stream_without_work(side):
    last = device.Stream(priority=-1)
    x = counted(30, 100_000)
    side.wait_stream(device.current_stream())
    last.wait_stream(side)
    with device.stream(last):
        assert x.cpu().eq(30).all()


def test_an_event_stands_for_its_latest_record(side):
    event = device.Event()
    assert event.query()
    event.synchronize()
    side.wait_event(event)
    event.record()
    with device.stream(side):
        x = counted(30, 100_000)
        event.record()
    event.wait()
    assert x.cpu().eq(30).all() and event.query() and side.query()


def test_synchronize_covers_every_stream(side):
    with device.stream(side):
        x = counted(30, 100_000)
    torch.accelerator.synchronize()
    assert side.query() and x.cpu().eq(30).all()


def test_a_blocking_upload_is_visible_on_every_stream(side):
    x = counted(3)
    x.copy_(torch.full((1000,), 7.0))
    with device.stream(side):
        assert (x + 1).cpu().eq(8).all()


def test_elapsed_time_lies_within_the_hosts_and_adds_up(side):
    counted(1, 100_000)
    first, second, third = (device.Event(enable_timing=True) for _ in range(3))
    start = time.perf_counter()
    first.record()
    counted(5, 100_000)
    second.record()
    side.wait_event(second)
    third.record(side)
    third.synchronize()
    whole = first.elapsed_time(third)
    assert 0 < first.elapsed_time(second) <= whole <= (time.perf_counter() - start) * 1e3
    assert first.elapsed_time(second) + second.elapsed_time(third) == pytest.approx(whole)
    assert third.elapsed_time(first) == -whole
    with pytest.raises(ValueError, match="enable_timing"):
        first.elapsed_time(side.record_event())


def test_a_freed_block_stays_with_its_stream(side):
    address = torch.empty(3 << 20, device=DEVICE_NAME).data_ptr()
    with device.stream(side):
        assert torch.empty(3 << 20, device=DEVICE_NAME).data_ptr() != address
    assert torch.empty(3 << 20, device=DEVICE_NAME).data_ptr() == address


def test_record_stream_keeps_a_block_until_its_reader_is_done(side):
    sums = []
    for value in range(20):
        x = torch.full((1000,), value, device=DEVICE_NAME)
        side.wait_stream(device.current_stream())
        with device.stream(side):
            sums.append(x + x)
        x.record_stream(side)
        del x
        torch.full((1000,), -1, device=DEVICE_NAME)[0].item()
    side.synchronize()
    assert [total[0].item() for total in sums] == list(range(0, 40, 2))
    device.synchronize()
    stats = device.memory_stats()
    assert stats["active_bytes.all.current"] == stats["allocated_bytes.all.current"]


def test_backward_runs_on_the_forward_streams_and_rejoins(side):
    seen = []
    x = torch.arange(1000.0, device=DEVICE_NAME).requires_grad_()
    y = x * 3
    side.wait_stream(device.current_stream())
    with device.stream(side):
        z = y * y
        z.grad_fn.register_hook(lambda *_: seen.append(device.current_stream()))
    device.current_stream().wait_stream(side)
    (z + y).sum().backward()
    assert seen == [side]
    assert torch.equal(x.grad.cpu(), torch.arange(1000.0) * 18 + 3)


def test_a_fault_reaches_a_stream_that_follows(side):
    with device.stream(side):
        zero = torch.zeros(2, dtype=torch.int64, device=DEVICE_NAME)
        quotient = zero.div(zero, rounding_mode="floor")
    device.current_stream().wait_stream(side)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        quotient.cpu()


def test_the_profiler_gives_each_stream_a_row(side, tmp_path):
    with torch_ext.profile() as profile:
        x = counted(1)
        side.wait_stream(device.current_stream())
        with device.stream(side):
            x += 1
        side.synchronize()
    profile.export_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    *_, before, after = shaders = [event for event in events if event.get("cat") == "shader"]
    assert [event["args"]["stream"] for event in shaders] == [0, 0, side.stream_id]
    assert before["tid"] != after["tid"] and before["ts"] + before["dur"] <= after["ts"]
