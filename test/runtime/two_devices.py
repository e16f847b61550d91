"""Checks that need two devices. test_two_devices.py runs them in one process that has two."""

import copy
import io

import pytest
import torch
from torch.nn import functional

from torch_ext import device as module
from torch_ext.testing import DEVICE

FIRST, SECOND, MISSING = (torch.device(DEVICE.type, index) for index in range(3))

MATRIX, ROW = torch.arange(9.0).view(3, 3), torch.arange(1.0, 4)
INDEX, MASK, IMAGE = torch.tensor([2, 0, 1]), MATRIX > 3, MATRIX[None, None]

# One operator of each kind, with its tensors.
CALLS = {
    "pointwise": (torch.add, MATRIX, ROW),
    "in place": (torch.Tensor.mul_, MATRIX, ROW),
    "out": (lambda x, out: torch.neg(x, out=out), MATRIX, MATRIX),
    "empty": (torch.add, ROW[:0], ROW[:0]),
    "where": (torch.where, MASK, MATRIX, ROW),
    "equal": (lambda x, y: x.new_tensor(torch.equal(x, y)), ROW, ROW),
    "reduction": (lambda x, out: torch.sum(x, 0, out=out), MATRIX, ROW),
    "scan": (lambda x, out: torch.cumsum(x, 0, out=out), ROW, ROW),
    "sort": (lambda x, *out: torch.sort(x, out=out)[1], ROW, ROW, INDEX),
    "search": (torch.searchsorted, ROW, MATRIX),
    "join": (lambda *parts: torch.cat(parts), ROW, ROW),
    "gather": (lambda x, index: x.index_select(0, index), MATRIX, INDEX),
    "scatter": (lambda x, index, source: x.index_add(0, index, source), ROW, INDEX, ROW),
    "mask": (torch.masked_scatter, MATRIX, MASK, MATRIX),
    "histogram": (torch.bincount, INDEX, ROW),
    "product": (torch.addmm, ROW, MATRIX, MATRIX),
    "convolution": (functional.conv2d, IMAGE, IMAGE),
    "norm": (lambda x, weight: functional.layer_norm(x, [3], weight), MATRIX, ROW),
    "loss": (functional.nll_loss, MATRIX, INDEX),
    "embedding": (functional.embedding, INDEX, MATRIX),
    "attention": (functional.scaled_dot_product_attention, IMAGE / 8, IMAGE / 8, IMAGE),
    "foreach": (lambda x, y: torch._foreach_add([x], [y])[0], ROW, ROW),
    "fallback": (lambda x, out: torch.linalg.svdvals(x, out=out), MATRIX + torch.eye(3), ROW),
}


@pytest.mark.parametrize("kind", CALLS)
def test_an_operator_runs_where_its_tensors_are(kind):
    function, *tensors = CALLS[kind]
    module.reset_peak_memory_stats(FIRST)
    result = function(*(x.to(SECOND) for x in tensors))
    assert (result.device, module.current_device()) == (SECOND, 0)
    assert module.max_memory_allocated(FIRST) == module.memory_allocated(FIRST)
    torch.testing.assert_close(result.cpu(), function(*(x.clone() for x in tensors)))


@pytest.mark.parametrize("elsewhere", [SECOND, "cpu"])
@pytest.mark.parametrize("kind", CALLS)
def test_mixed_devices_are_refused_and_nothing_changes(kind, elsewhere):
    function, *tensors = CALLS[kind]
    for stray in range(len(tensors)):
        moved = [x.to(elsewhere if k == stray else FIRST, copy=True) for k, x in enumerate(tensors)]
        with pytest.raises(RuntimeError, match=r"device|should be the same"):
            function(*moved)
        torch.testing.assert_close([x.cpu() for x in moved], tensors)


def test_scalars_and_indices_may_stay_on_the_cpu_only():
    x = MATRIX.to(SECOND)
    assert (x[INDEX] * torch.tensor(2.0)).tolist() == (MATRIX[INDEX] * 2).tolist()
    for mix in (lambda: x[INDEX.to(FIRST)], lambda: x * torch.tensor(2.0, device=FIRST)):
        with pytest.raises(RuntimeError, match="device"):
            mix()


@pytest.mark.parametrize("non_blocking", [False, True])
def test_copies_cast_broadcast_and_keep_their_order(non_blocking):
    source = MATRIX.to(FIRST) + 1
    target = torch.zeros(2, 3, 6, dtype=torch.int64, device=SECOND)
    target[..., ::2].copy_(source.t(), non_blocking)
    source.zero_()
    back = (target + 1).to(FIRST, non_blocking=non_blocking)
    assert back[..., ::2].tolist() == [(MATRIX.t() + 2).tolist()] * 2
    assert back[..., 1::2].eq(1).all()


def test_gradients_cross_devices():
    x = ROW.to(FIRST).requires_grad_()
    (x.square().to(SECOND) * 2).sum().backward()
    assert (x.grad.device, x.grad.tolist()) == (FIRST, [4, 8, 12])


def test_the_current_device_is_the_default():
    with module.device(SECOND):
        assert torch.ones(1, device=DEVICE.type).device == SECOND
    assert torch.ones(1, device=DEVICE.type).device == FIRST


def test_each_device_has_its_own_generator():
    torch.manual_seed(1)
    first, second, again = (torch.rand(4, device=d).tolist() for d in (FIRST, SECOND, FIRST))
    assert first == second != again


def test_copies_and_checkpoints_stay_on_their_device():
    x, file = ROW.to(SECOND), io.BytesIO()
    torch.save(x, file)
    loaded = torch.load(io.BytesIO(file.getvalue()))
    mapped = torch.load(io.BytesIO(file.getvalue()), map_location={str(SECOND): str(FIRST)})
    x.resize_(1000)
    for y, device in ((loaded, SECOND), (mapped, FIRST), (copy.deepcopy(x)[:3], SECOND)):
        assert (y.device, y.untyped_storage().device, y.tolist()) == (device, device, [1, 2, 3])


BAD_INDEX = {
    "factory": lambda: torch.ones(1, device=MISSING),
    "empty": lambda: torch.empty(0, device=MISSING),
    "random": lambda: torch.rand(1, device=MISSING),
    "range": lambda: torch.arange(3, device=MISSING),
    "upload": lambda: ROW.to(MISSING),
    "copy": lambda: ROW.to(FIRST).to(MISSING),
    "storage": lambda: torch.UntypedStorage(4, device=MISSING),
    "select": lambda: module.set_device(MISSING),
    "accelerator": lambda: torch.accelerator.set_device_index(MISSING.index),
    "synchronize": lambda: module.synchronize(MISSING),
    "stream": lambda: torch.Stream(MISSING),
    "properties": lambda: module.get_device_properties(MISSING),
    "memory": lambda: module.memory_allocated(MISSING),
}


@pytest.mark.parametrize("use", BAD_INDEX)
def test_a_bad_index_is_refused(use):
    module.init()
    with pytest.raises(RuntimeError, match="Invalid device index 2"):
        BAD_INDEX[use]()
    assert module.current_device() == 0
