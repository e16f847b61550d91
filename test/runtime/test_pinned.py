import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from torch_ext import DEVICE_NAME, device

pytestmark = pytest.mark.core


def test_views_are_pinned_and_other_tensors_are_not():
    pinned = torch.arange(6.0).pin_memory()
    assert pinned.is_pinned() and pinned[2:].is_pinned() and not torch.ones(1).is_pinned()
    assert pinned.pin_memory() is pinned and torch.empty(0, pin_memory=True).is_pinned()


def test_copies_both_ways_keep_the_streams_order():
    pinned = torch.arange(1001, dtype=torch.int16).pin_memory()[1:]
    for _ in range(5):
        pinned.copy_(pinned.to(DEVICE_NAME, non_blocking=True) + 1, non_blocking=True)
    device.current_stream().synchronize()
    assert pinned.tolist() == list(range(6, 1006))


def test_a_non_blocking_download_gives_a_pinned_tensor_and_may_cast():
    x = torch.arange(12.0, device=DEVICE_NAME).view(3, 4).t()
    arrived = x.to("cpu", torch.int32, non_blocking=True)
    device.synchronize()
    assert arrived.is_pinned() and arrived.tolist() == x.tolist()


def test_blocking_copies_are_done_when_they_return():
    pinned = torch.ones(1000).pin_memory()
    x = pinned.to(DEVICE_NAME)
    pinned.zero_()
    assert pinned.copy_(x + 1).eq(2).all()


@pytest.mark.parametrize("alias", [lambda t: t, lambda t: torch.from_numpy(np.asarray(t))])
def test_a_block_is_reused_only_after_its_copy(alias):
    uploads = [
        alias(torch.full((1000,), value).pin_memory()).to(DEVICE_NAME, non_blocking=True)
        for value in range(50)
    ]
    assert [upload[-1].item() for upload in uploads] == list(range(50))


def test_blocks_are_cached_until_the_cache_is_emptied():
    def held():
        return device.host_memory_stats()["allocated_bytes.current"]

    device.empty_host_cache()
    before = held()
    for _ in range(3):
        torch.empty(22 << 20, dtype=torch.uint8, pin_memory=True)[:9].to(DEVICE_NAME)
        assert held() == before + (22 << 20)
    device.empty_host_cache()
    assert held() == before
    with pytest.raises(torch.OutOfMemoryError, match="pinned"):
        torch.empty(2**60, dtype=torch.uint8, pin_memory=True)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_workers_read_pinned_data_and_batches_arrive_pinned():
    data = torch.arange(64.0).pin_memory()
    data.to(DEVICE_NAME)  # The driver has the pages from here on.
    loader = DataLoader(
        TensorDataset(data), 16, num_workers=1, pin_memory=True, multiprocessing_context="fork"
    )
    batches = [batch for (batch,) in loader]
    assert all(batch.is_pinned() for batch in batches)
    arrived = torch.cat([batch.to(DEVICE_NAME, non_blocking=True) for batch in batches])
    assert torch.equal(arrived.cpu(), data)
