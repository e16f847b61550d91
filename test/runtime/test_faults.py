"""Losses, long operators, exits, threads and long runs. `make soak` repeats them far more often."""

import os
import random
import threading
from collections import Counter
from pathlib import Path

import pytest
import torch

from torch_ext import DEVICE_NAME, device
from torch_ext._native import C

SOAK = bool(os.environ.get("SOAK"))

# Children of a process that has not used the device start quickly, and may use it themselves.
IN_CHILDREN = """
        import os, sys, pytest, torch, torch_ext
        from torch_ext import DEVICE_NAME, device

        def in_children(cases):
            for case in cases:
                if os.fork() == 0:
                    return case
                assert os.wait()[1] == 0, case
            sys.exit()
"""


def test_after_a_loss_every_call_raises_and_the_process_exits(run_script):
    run_script(
        IN_CHILDREN
        + """
        symptom = in_children(["submission", "wait", "silence"])
        side = device.Stream()
        x = torch_ext.to_memory(torch.ones(4), "shared")
        pinned = torch.ones(4).pin_memory()
        earlier = side.record_event()
        assert (x + 1).tolist() == [2] * 4
        torch_ext._native.C.simulate_loss(symptom)
        with pytest.raises(RuntimeError, match="was lost"):
            y = x + 1
            side.wait_stream(device.current_stream())
            y.tolist()
        for call in (
            *(x.cpu, x[0].item, x.neg_, x.clone, lambda: torch_ext.host_view(x)),
            *(lambda: x.copy_(torch.ones(4)), lambda: pinned.copy_(x, non_blocking=True)),
            *(lambda: torch.empty(1, device=DEVICE_NAME), device.empty_cache, device.synchronize),
            *(side.query, side.synchronize, side.record_event, earlier.query, earlier.synchronize),
        ):
            with pytest.raises(RuntimeError, match="was lost"):
                call()
        assert pinned.tolist() == [1] * 4
        """
    )


def test_exit_with_live_tensors_pending_work_or_a_backward_just_before(run_script):
    done = run_script(
        IN_CHILDREN
        + f"""
        run = in_children(range({100 if SOAK else 3}))
        x = torch.ones(100_000, device=DEVICE_NAME, requires_grad=True)
        side = device.Stream()
        side.wait_stream(device.current_stream())
        with device.stream(side if run % 3 == 1 else None):
            loss = (x * 2).sum()
            arriving = x.detach().to("cpu", non_blocking=True)
            event = side.record_event(device.Event(enable_timing=True))
            if run % 3 < 2:
                loss.backward()
        """
    )
    assert "terminate" not in done.stderr and "Traceback" not in done.stderr


def test_a_long_operator_is_cut_by_its_traffic_or_its_arithmetic(run_script):
    run_script(
        """
        from collections import Counter
        import torch, torch_ext
        from torch_ext._native import C

        def commands(operator, *arguments):
            on_device = [argument.to(torch_ext.DEVICE_NAME) for argument in arguments]
            timeline = C.Timeline()
            result = operator(*on_device)
            spans = timeline.stop()
            assert torch.equal(result.cpu(), operator(*arguments))
            return spans

        large = torch.arange(2**23 + 77, dtype=torch.int32)
        spans = commands(torch.neg, large)
        assert len(spans) >= 64 and max(span.bytes for span in spans) <= 2**20
        submitted = Counter()
        for span in spans:
            submitted[span.submitted] += span.bytes
        assert max(submitted.values()) <= 17 * 2**20

        assert len(commands(lambda x: x.expand(2**23).sum(), torch.ones(1))) >= 8
        square = torch.randint(-3, 4, (512, 512)).float()
        assert len(commands(torch.mm, square, square)) >= 512**3 / 16 / 2**20
        """,
        TORCH_EXT_MAX_COST=2**20,
    )


@pytest.mark.core
def test_eight_threads_launch_allocate_and_read():
    shared = torch.arange(4096, device=DEVICE_NAME)
    device.synchronize()
    rounds = 2000 if SOAK else 20
    right = Counter()

    def work(k):
        choose = random.Random(k)
        with device.stream(device.Stream() if k % 4 else None):
            for _ in range(rounds):
                size = choose.randrange(1, 2048)
                addend = torch.full((size,), k, pin_memory=choose.random() < 0.5)
                total = shared[:size] + addend.to(DEVICE_NAME, non_blocking=True)
                if choose.random() < 0.05:
                    device.empty_cache()
                right[k] += torch.equal(total.cpu(), torch.arange(size) + k)

    threads = [threading.Thread(target=work, args=(k,)) for k in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == dict.fromkeys(range(8), rounds)


def test_memory_and_pipelines_level_off_without_a_wait():
    choose = random.Random(0)
    pool = torch.ones(40, 40, device=DEVICE_NAME)
    total = torch.zeros(40, 40, dtype=torch.int64, device=DEVICE_NAME)
    expected = total.cpu()

    def usage_after(rounds):
        for _ in range(rounds):
            rows, columns, scalar = (choose.randint(1, 40) for _ in range(3))
            addend = torch.tensor([scalar] * columns).to(DEVICE_NAME, non_blocking=True)
            part = (pool[:rows, :columns] * (scalar + choose.random() / 2)).long()
            total[:rows, :columns].add_(part + addend, alpha=rows)
            expected[:rows, :columns] += 2 * scalar * rows
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return resident, device.memory_reserved(), C.pipeline_count()

    # A round is five operators.
    rounds = 100_000 if SOAK else 1500
    resident, reserved, pipelines = usage_after(rounds)
    later = usage_after(rounds)
    assert later[0] - resident < 32 * 2**20 and later[1:] == (reserved, pipelines)
    assert torch.equal(total.cpu(), expected)
