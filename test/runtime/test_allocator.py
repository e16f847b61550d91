import random

import pytest
import torch

from torch_ext import DEVICE_NAME, device

pytestmark = pytest.mark.core
MIB = 2**20


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device=DEVICE_NAME)


def test_a_freed_block_is_reused():
    address = allocate(3 * MIB).data_ptr()
    reserved = device.memory_reserved()
    assert allocate(3 * MIB).data_ptr() == address
    assert device.memory_reserved() == reserved


def test_split_blocks_never_overlap_and_merge_back():
    device.init()
    device.empty_cache()
    before = device.memory_allocated(), device.memory_reserved()
    choose = random.Random(0)
    live = []
    for _ in range(600):
        if live and choose.random() < 0.45:
            live.pop(choose.randrange(len(live)))
        else:
            live.append(allocate(int(2 ** choose.uniform(0, 22))))
    spans = sorted((block.data_ptr(), block.data_ptr() + len(block)) for block in live)
    assert all(spans[i][1] <= spans[i + 1][0] for i in range(len(spans) - 1))
    assert device.memory_allocated() - before[0] >= sum(map(len, live))
    live.clear()
    device.empty_cache()
    assert device.memory_allocated() <= before[0]
    assert device.memory_reserved() <= before[1]


def test_the_peak_outlasts_the_tensor():
    device.init()
    device.reset_peak_memory_stats()
    before = device.memory_allocated()
    allocate(5 * MIB)
    assert device.max_memory_allocated() >= before + 5 * MIB > device.memory_allocated()


@pytest.mark.parametrize("size", [2**45, 2**63 - 1])
def test_out_of_memory_loses_nothing(size):
    kept = torch.arange(5, dtype=torch.uint8, device=DEVICE_NAME)
    with pytest.raises(torch.OutOfMemoryError, match="tried to allocate"):
        allocate(size)
    with pytest.raises(torch.OutOfMemoryError):
        kept.resize_(size)
    assert (kept + 1).tolist() == [1, 2, 3, 4, 5]


def test_a_view_of_freed_storage_is_refused():
    x = torch.ones(100_000, device=DEVICE_NAME)
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError):
        x.add_(1)


def test_past_the_fraction_the_cache_is_released_before_the_error():
    device.init()
    device.empty_cache()
    kept = torch.arange(5, dtype=torch.uint8, device=DEVICE_NAME)
    # More than any hole in the segments that other tests have left.
    size = device.memory_reserved() + 32 * MIB
    before = device.memory_stats()
    fraction = (device.memory_reserved() + 1.5 * size) / device.mem_get_info()[1]
    device.set_per_process_memory_fraction(fraction)
    try:
        assert device.get_per_process_memory_fraction() == fraction
        with device.stream(device.Stream()):
            allocate(size)[:5].copy_(torch.ones(5, dtype=torch.uint8))
        held = allocate(size)
        with pytest.raises(torch.OutOfMemoryError, match=r"allocate .* MiB .* allowed .* hold"):
            allocate(size)
    finally:
        device.set_per_process_memory_fraction(1)
    after = device.memory_stats()
    assert [after[key] - before[key] for key in ("num_alloc_retries", "num_ooms")] == [2, 1]
    assert held[:5].copy_(kept + 1).tolist() == [1, 2, 3, 4, 5]
    for bad in (-0.1, 1.5, float("nan")):
        with pytest.raises(ValueError, match="from 0 to 1"):
            device.set_per_process_memory_fraction(bad)


def test_the_statistics_count_bytes_as_cuda_does():
    device.init()
    device.reset_accumulated_memory_stats(DEVICE_NAME)
    held = allocate(1000)
    allocate(24 * MIB)
    stats = device.memory_stats(device=held.device)
    assert stats["requested_bytes.small_pool.allocated"] == 1000
    assert stats["allocated_bytes.small_pool.allocated"] == 1024
    assert stats["requested_bytes.large_pool.freed"] == 24 * MIB
    assert (stats["allocation.all.allocated"], stats["allocation.all.freed"]) == (2, 1)
    free, total = device.mem_get_info()
    assert total == device.get_device_properties().total_memory
    assert 0 <= free <= total - device.memory_reserved()
    assert f"{device.memory_reserved() / MIB:.1f}" in device.memory_summary().splitlines()[-3]


def test_the_profiler_sees_allocations():
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        held = allocate(4096)
    assert sum(event.self_device_memory_usage for event in profile.function_events) == len(held)
