import pytest
import torch
from torch import nn
from torch.nn import functional

from torch_ext.testing import DEVICE

HALVES = [torch.float16, torch.bfloat16]


@pytest.mark.parametrize("half", HALVES, ids=str)
def test_each_policy_gives_its_dtype(half):
    wide = torch.rand(4, 4, device=DEVICE)
    narrow = wide.to(half)
    with torch.autocast(wide.device.type, half):
        assert (wide @ wide).dtype == half
        assert narrow.exp().dtype == torch.float32
        assert narrow.sum().dtype == torch.float32
        assert narrow.sum(dtype=half).dtype == half
        assert torch.ops.aten.norm.Scalar(narrow, 2).dtype == torch.float32
        assert torch.addcmul(narrow, narrow, wide).dtype == torch.float32
        assert functional.binary_cross_entropy(narrow, wide).dtype == torch.float32
        assert narrow.relu().dtype == half
        assert (wide.cpu() @ wide.cpu()).dtype == torch.float32


@pytest.mark.core
def test_gradients_keep_the_dtype_of_their_parameters():
    layer, x = nn.Linear(8, 3), torch.rand(5, 8)
    layer(x).square().sum().backward()
    expected = layer.weight.grad.clone()
    layer.to(DEVICE).zero_grad()
    with torch.autocast(layer.weight.device.type):
        y = layer(x.to(DEVICE))
    assert y.dtype == torch.float16
    y.square().sum().backward()
    torch.testing.assert_close(layer.weight.grad.cpu(), expected, rtol=5e-3, atol=5e-3)
