"""Barriers, batches and transfers. The validation way is what makes a missing barrier fail here."""

import os
import random
import threading
import time
from pathlib import Path

import pytest
import torch

from torch_ext import DEVICE_NAME, device
from torch_ext.testing import assert_matches_cpu

pytestmark = pytest.mark.core
exact = assert_matches_cpu.using(exact=True, raises=False)


def test_the_layer_is_loaded_exactly_when_asked_for():
    device.init()
    asked = "validation" in os.environ.get("VK_INSTANCE_LAYERS", "")
    assert ("VkLayer_khronos_validation" in Path("/proc/self/maps").read_text()) == asked


@pytest.mark.parametrize("seed", range(4))
def test_random_programs_of_views_writes_frees_and_uploads(seed):
    def program(pool):
        choose = random.Random(seed)
        held = [pool[:64] + 1]
        for step in range(300):
            target = pool[(start := choose.randrange(0, 960)) : start + 64]
            match choose.randrange(5):
                case 0:
                    target.add_(choose.choice(held))
                case 1:
                    held.append(target.flip(0))
                case 2:
                    held[choose.randrange(len(held))] = target * 3
                case 3:
                    target.copy_(torch.arange(step, step + 64))
                case 4:
                    held[choose.randrange(len(held))] = target - target.sum()
        return held

    exact(program, torch.arange(1024))


def test_an_upload_does_not_overtake_a_reader_of_the_recycled_block():
    def recycle(total):
        for step in range(20):
            total += torch.full(total.shape, step).to(total.device)
        return total

    exact(recycle, torch.zeros(50_000, dtype=torch.int64))


def test_the_source_of_an_upload_may_change_at_once():
    busy = torch.zeros(1000, device=DEVICE_NAME).add_(1)
    source = torch.ones(1000)
    busy.copy_(source, non_blocking=True)
    source.zero_()
    assert busy.cpu().eq(1).all()


def test_transfers_larger_than_the_staging_buffers():
    values = torch.arange(2**22 + 2**20 + 3, dtype=torch.int32)
    busy = torch.empty_like(values, device=DEVICE_NAME)
    busy[:1].zero_()
    assert torch.equal(busy.copy_(values).cpu(), values)


def test_thousands_of_launches_without_a_wait():
    def count(x):
        for _ in range(6000):
            x += 1
        return x

    exact(count, torch.zeros(3))


def test_an_event_completes_without_a_wait():
    torch.ones(8, device=DEVICE_NAME).add_(1)
    event = torch.Event(DEVICE_NAME)
    event.record()
    deadline = time.monotonic() + 120
    while not event.query():
        assert time.monotonic() < deadline


def test_threads_share_the_stream():
    totals = {}

    def work(k):
        x = torch.zeros(100, device=DEVICE_NAME)
        totals[k] = [(x := x + k).sum().item() for _ in range(50)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {k: [100.0 * k * n for n in range(1, 51)] for k in range(6)}


def test_a_fault_is_raised_once_and_leaves_the_device_working():
    x = torch.tensor([6, 0], device=DEVICE_NAME)
    quotient = x.div(x, rounding_mode="floor")
    with pytest.raises(RuntimeError, match="ZeroDivisionError in div"):
        device.synchronize()
    assert quotient[0].item() == 1
