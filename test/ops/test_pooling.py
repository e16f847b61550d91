import random

import pytest
import torch
import torch.nn.functional as F
from ops.common import HAS_NAMES, close, each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import layouts, sample

aten = torch.ops.aten
with_gradients = close.using(gradients=True)


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def max_pool(x, *args, **kwargs):
    return getattr(F, f"max_pool{x.dim() - 2}d")(x, *args, return_indices=True, **kwargs)


def avg_pool(x, *args):
    return getattr(F, f"avg_pool{x.dim() - 2}d")(x, *args)


@pytest.mark.core
def test_a_networks_stem(tuning):
    x = sample((2, 16, 33, 34))
    for image in (x, channels_last(x)):
        with_gradients(max_pool, image, 3, 2, 1)


def test_layouts_and_leftover_channels():
    for x in layouts(sample((1, 21, 15, 16))).values():
        close(avg_pool, x, 2, 1)


def test_random_windows():
    choose = random.Random(0)
    for _ in range(30):
        kernel = [choose.randint(1, 4) for _ in "hw"]
        stride = [choose.randint(1, 5) for _ in "hw"]
        padding = [choose.randint(0, k // 2) for k in kernel]
        x = sample((1, 2, choose.randint(10, 14), choose.randint(10, 14)))
        ceil, counts_padding = choose.random() < 0.5, choose.random() < 0.5
        window = (kernel, stride, padding)
        with_gradients(max_pool, x.round(), *window, choose.randint(1, 3), ceil_mode=ceil)
        divided = (ceil, counts_padding, choose.choice([None, None, -3]))
        with_gradients(avg_pool, x, *window, *divided)
        exact(avg_pool, x.long() * 2**50, *window, *divided)
        size = [choose.randint(2, 20) for _ in "hw"]
        with_gradients(F.adaptive_avg_pool2d, x, size)
        with_gradients(F.adaptive_max_pool2d, x.round(), size, return_indices=True)


@each("size", [2, 20])
def test_maxima_of_special_values(size):
    """The last NaN wins, and otherwise the first of equals, also when a window is split."""
    values = torch.tensor([torch.nan, -torch.inf, -torch.inf, -0.0, 0.0, 1e-40, torch.inf])
    planes = [values[torch.randint(k, k + 2, (40, 40))] for k in range(len(values) - 1)]
    exact(max_pool, torch.stack(planes)[None], size)
    exact(F.adaptive_max_pool2d, torch.stack(planes)[None, :, :size], 1, return_indices=True)


@pytest.mark.core
def test_windows_longer_than_a_loop_may_run():
    x = sample((1, 1, 1, 16_000), torch.float16)
    exact(F.adaptive_max_pool2d, x, (1, 2), return_indices=True)
    exact(avg_pool, torch.ones(1, 1, 1, 1).expand(1, 1, 512, 256), (512, 256))


def test_adaptive_bounds_beyond_32_bits():
    exact(F.adaptive_max_pool1d, sample((1, 100_003)), 70_001, return_indices=True)


@each("dtype", [torch.float32, torch.bfloat16])
def test_fractional_windows(dtype):
    x = sample((2, 3, 40, 37), dtype).requires_grad_()
    samples = sample((3, 3, 2), dtype, 0, 0.99)
    with_gradients(F.fractional_max_pool2d, x, (2, 3), (27, 11), _random_samples=samples)


def test_a_result_over_its_input():
    x = sample((1, 2, 30, 30))
    on_device = x.to(DEVICE)
    aten.avg_pool2d.out(on_device, [3], [1], [1], out=on_device)
    torch.testing.assert_close(on_device.cpu(), F.avg_pool2d(x, 3, 1, 1))


def test_a_result_with_gaps():
    x = sample((1, 2, 6, 5, 6))
    out = torch.empty(1, 2, 3, 2, 6, device=DEVICE)[..., ::2]
    aten.avg_pool3d.out(x.to(DEVICE), [2], out=out)
    torch.testing.assert_close(out.cpu(), F.avg_pool3d(x, 2))


@pytest.mark.skipif(not HAS_NAMES, reason="this PyTorch has no named tensors")
def test_names():
    exact(torch.max_pool2d, torch.randn(1, 4, 4, names=tuple("CHW")), 2)
    exact(torch.max_pool3d, torch.randn(2, 2, 4, 4, names=tuple("CDHW")), 2)


def test_bad_arguments():
    x = sample((1, 2, 4, 4))
    for index in (-1, 64):
        fails(lambda x, i: F.max_unpool2d(x, i, 2).cpu(), x, torch.full(x.shape, index))
    fails(aten._adaptive_avg_pool2d_backward, x.half(), x)
    with pytest.raises(RuntimeError, match="shape"):
        aten._adaptive_avg_pool2d_backward(x[:, :1].to(DEVICE), x.to(DEVICE))
    fails(aten.adaptive_max_pool2d_backward, x, x, x.int())
