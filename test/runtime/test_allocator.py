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


def test_pinned_tensors():
    pinned = torch.arange(6.0).pin_memory()
    assert pinned.is_pinned() and pinned[2:].is_pinned() and not torch.ones(1).is_pinned()
    assert torch.equal(pinned.to(DEVICE_NAME).to("cpu", non_blocking=True), pinned)
