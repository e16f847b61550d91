import gc
import itertools

import numpy as np
import pytest
import torch

from torch_ext import DEVICE_NAME, device, host_view, memory_kind, to_memory, use_memory

KINDS = ("device", "shared", "host")
MAPPED = KINDS[1:]


@pytest.mark.core
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("function", [torch.floor, torch.ceil, torch.trunc])
def test_a_result_has_its_inputs_kind_and_the_right_values(kind, function):
    with use_memory(kind):
        x = torch.empty(10, 10, 10, 10, device=DEVICE_NAME)
    x[..., 0::2] = -0.4
    x[..., 1::2] = 0.7
    y = function(x)
    assert memory_kind(x) == memory_kind(y) == kind and y.is_contiguous()
    assert torch.equal(y.cpu(), function(x.cpu()))


@pytest.mark.filterwarnings("ignore:.*runs on the CPU")
@pytest.mark.parametrize("kind", KINDS)
def test_every_sort_of_operator_inherits(kind):
    x = to_memory(torch.eye(4), kind).requires_grad_()
    results = [
        *(x.t(), x + torch.tensor(1), x.sum(0), x.half(), x[[0, 2]], x[:0] + 1, x.sort()[1]),
        *(torch.cat([x, x]), torch.zeros_like(x), x.new_ones(3), torch.linalg.svdvals(x.detach())),
        torch.add(x.detach(), 1, out=x.new_empty(0)),
        *torch.autograd.grad((x * x).sum(), x),
    ]
    assert [memory_kind(result) for result in results] == [kind] * len(results)
    assert memory_kind(torch.ones(1, device=DEVICE_NAME)) == "device"


def test_of_mixed_inputs_the_kind_nearest_the_device_wins():
    for kinds in itertools.product(KINDS, repeat=2):
        a, b = (to_memory(torch.ones(2), kind) for kind in kinds)
        assert memory_kind(a + b) == memory_kind(torch.stack([a, b])) == min(kinds, key=KINDS.index)
        assert memory_kind(a.add_(b)) == kinds[0]


def test_a_block_overrides_the_inputs_and_an_error_ends_an_inheritance():
    x = to_memory(torch.ones(2), "host")
    with use_memory("shared"):
        with use_memory("device"):
            assert memory_kind(x + 1) == "device"
        assert memory_kind(x + 1) == "shared"
    with pytest.raises(RuntimeError):
        x.view(3)
    assert memory_kind(torch.ones(1, device=DEVICE_NAME)) == "device"


def test_to_memory_copies_only_if_needed_and_has_a_gradient():
    x = torch.ones(2, device=DEVICE_NAME, requires_grad=True)
    assert to_memory(x, "device") is x
    (to_memory(x, "shared") * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]


@pytest.mark.core
@pytest.mark.parametrize("kind", MAPPED)
def test_host_view_waits_and_shares_the_bytes(kind):
    x = to_memory(torch.arange(12).view(3, 4), kind)
    with device.stream(device.Stream()):
        x += 1
    view = host_view(x.t()[1:, 1:])
    assert view.tolist() == [[6, 10], [7, 11], [8, 12]]
    view[0, 0] = -1
    assert (x + x)[1, 1].item() == -2 and np.shares_memory(view, host_view(x))


def test_a_view_keeps_its_memory():
    x = to_memory(torch.arange(5), "shared")
    view = host_view(x)
    with pytest.raises(RuntimeError, match="not resizable"):
        x.resize_(1 << 20)
    del x
    gc.collect()
    device.empty_cache()
    to_memory(torch.zeros(5, dtype=torch.int64), "shared")
    assert view.tolist() == [0, 1, 2, 3, 4]
    assert host_view(to_memory(torch.ones(0, 3), "host")).shape == (0, 3)


def test_bad_arguments():
    for tensor in (torch.ones(1), torch.ones(1, device=DEVICE_NAME)):
        with pytest.raises(ValueError, match="shared or host memory"):
            host_view(tensor)
    with pytest.raises(ValueError, match="resolve_conj"):
        host_view(to_memory(torch.ones(1, dtype=torch.complex64), "host").conj())
    with pytest.raises(ValueError, match="on the device"):
        memory_kind(torch.ones(1))
    with pytest.raises(ValueError, match="not 'pinned'"):
        to_memory(torch.ones(1), "pinned")
