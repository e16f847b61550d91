import pytest
import torch
from ops.common import close
from torch import nn
from torch.nn import functional

from torch_ext import DEVICE_NAME

HALVES = [torch.float16, torch.bfloat16]


@pytest.mark.parametrize("half", HALVES, ids=str)
def test_each_policy_gives_its_dtype(half):
    wide = torch.rand(4, 4, device=DEVICE_NAME)
    narrow = wide.to(half)
    with torch.autocast(DEVICE_NAME, half):
        assert (wide @ wide).dtype == half
        assert narrow.exp().dtype == torch.float32
        assert narrow.sum().dtype == torch.float32
        assert narrow.sum(dtype=half).dtype == half
        assert torch.ops.aten.norm.Scalar(narrow, 2).dtype == torch.float32
        assert torch.addcmul(narrow, narrow, wide).dtype == torch.float32
        assert functional.binary_cross_entropy(narrow, wide).dtype == torch.float32
        assert narrow.relu().dtype == half
        assert (wide.cpu() @ wide.cpu()).dtype == torch.float32


@pytest.mark.filterwarnings("ignore:.*CPU")
def test_operators_without_halves_run_in_float32():
    x = (torch.rand(6, 6) + 3 * torch.eye(6)).bfloat16()
    for call in (torch.fft.rfft2, torch.linalg.inv, lambda x: x.quantile(0.3)):
        with torch.autocast(DEVICE_NAME, torch.bfloat16):
            result = call(x.to(DEVICE_NAME))
        torch.testing.assert_close(result.cpu(), call(x.float()))


@pytest.mark.core
def test_gradients_keep_the_dtype_of_their_parameters():
    layer, x = nn.Linear(8, 3), torch.rand(5, 8)
    layer(x).square().sum().backward()
    expected = layer.weight.grad.clone()
    layer.to(DEVICE_NAME).zero_grad()
    with torch.autocast(DEVICE_NAME):
        y = layer(x.to(DEVICE_NAME))
    assert y.dtype == torch.float16
    y.square().sum().backward()
    torch.testing.assert_close(layer.weight.grad.cpu(), expected, rtol=5e-3, atol=5e-3)


def test_the_steps_inside_a_kernel_are_not_cast():
    matrix, sides = torch.rand(80, 80) / 80 + torch.eye(80), torch.rand(80, 2)
    with torch.autocast(DEVICE_NAME):
        close(torch.linalg.solve_triangular, matrix, sides, upper=True)
        close(torch._foreach_norm, [torch.ones(1, dtype=torch.float16)])
