import pytest
import torch
from ops.common import close, each, fails

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")
precise = close.using(in_float64=True, rtol=2e-6, atol=1e-12, cpu_errors=2)
with_gradients = precise.using(gradients=True, rtol=1e-5, atol=1e-7)


@each("function", [torch.softmax, torch.log_softmax], core=[torch.softmax])
def test_row_lengths(function, row_plan):
    for rows, length in [(3, 1), (70, 7), (9, 128), (5, 197), (3, 2000), (1, 70_001)]:
        with_gradients(function, 3 * torch.randn(rows, length), -1)


def test_a_row_of_millions():
    precise(torch.softmax, torch.randn(2_000_003), 0)


def test_any_dim_and_layout(row_plan):
    x = torch.randn(6, 40, 34)
    for view, dim in [(x, 0), (x, 1), (x.mT, 1), (x.mT, 2), (x[:, ::2, 1:-1], 2)]:
        precise(torch.softmax, view, dim)
    precise(torch.softmax, x[:, :, :1].expand(6, 40, 32), 2)


@each("function", [torch.softmax, torch.log_softmax, aten._safe_softmax], core=[aten._safe_softmax])
def test_special_values(function, row_plan):
    lowest = torch.finfo(torch.float32).min
    for length in (7, 70_001):
        x = torch.randn(8, length)
        x[0], x[1, :-1], x[2, 3], x[3, -1], x[4], x[5, ::2] = -INF, -INF, INF, NAN, lowest, -INF
        x[3, 0], x[4, 0], x[6, 1], x[6, 2] = -INF, -INF, -lowest, lowest
        close.using(rtol=1e-5, atol=1e-7, signed_zeros=False)(function, x, 1)


@each("dtype", [torch.float16, torch.bfloat16])
def test_half_to_float(dtype):
    def softmax(x):
        return x.float().softmax(1) if x.is_cpu else aten._softmax(x, 1, True)

    x = torch.randn(5, 64).to(dtype)
    close.using(gradients=True)(softmax, x)
    close.using(gradients=True)(torch.log_softmax, x, 1, torch.float32)


def test_out_may_be_the_input(row_plan):
    for length in (64, 3000):
        close(lambda x: torch.softmax(x, 1, out=x), torch.randn(4, length))


@pytest.mark.parametrize(("mask_type", "shape"), [(0, (5, 5)), (1, (2, 5)), (2, (2, 3, 5, 5))])
def test_masked(mask_type, shape):
    mask = torch.rand(shape) < 0.4
    mask[1] = True
    x = torch.randn(2, 3, 5, 5)
    close.using(gradients=mask_type == 2, signed_zeros=False)(
        torch._masked_softmax, x, mask, -1, mask_type
    )
    fails(torch._masked_softmax, x, mask.float(), -1, mask_type)
    fails(torch._masked_softmax, x, mask[..., 1:], -1, mask_type)
