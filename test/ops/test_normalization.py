import pytest
import torch
import torch.nn.functional as F
from ops.common import agrees, close, each, fails
from torch import nn

from torch_ext import DEVICE_NAME, strict

aten = torch.ops.aten
precise = close.using(in_float64=True, rtol=1e-5, atol=2e-6, cpu_errors=2, signed_zeros=False)
differentiates = precise.using(gradients=True)


def randomized(layer):
    for tensor in (*layer.parameters(), *layer.buffers()):
        if tensor.is_floating_point():
            tensor.data.uniform_(0.5, 2)
    return layer


def trains(layer, x, check=differentiates):
    check(randomized(layer), x.requires_grad_())


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


@each("layer", [nn.LayerNorm, nn.RMSNorm], core=[nn.LayerNorm])
def test_row_lengths(layer, row_plan):
    for rows, length in [(70, 7), (9, 128), (5, 771), (1, 70_000)]:
        trains(layer(length), torch.randn(rows, length))


def test_strided_inputs_and_missing_parameters():
    x = torch.randn(6, 10, 16)
    differentiates(F.layer_norm, x.permute(2, 0, 1), (6, 10), None, torch.randn(10, 6).t())
    differentiates(F.rms_norm, x[:, ::2, 1:], (15,))


@each("layout", [torch.Tensor.contiguous, channels_last], core=[channels_last])
def test_batch_norm(layout, row_plan):
    for shape in [(3, 5, 4, 4), (4, 16, 23, 24)]:
        layer, x = nn.BatchNorm2d(shape[1]), layout(torch.randn(shape) + 1)
        trains(layer, x)
        trains(layer.eval(), x)


@each("layout", [torch.Tensor.contiguous, channels_last])
def test_group_and_instance_norm(layout, row_plan):
    x = layout(torch.randn(3, 12, 10, 14))
    trains(nn.GroupNorm(3, 12), x, differentiates.using(layout=False))
    precise(randomized(nn.GroupNorm(12, 12)), x)
    trains(nn.InstanceNorm2d(12, affine=True, track_running_stats=True), x)


@each("length", [48, 4096, 100_000], core=[48])
def test_small_variance_beside_the_mean(length, row_plan):
    x = 1000 + 0.01 * torch.randn(3, length)
    x[1, 0] = 1100  # No single element is a safe guess at the mean.
    check = close.using(in_float64=True, rtol=2e-6, atol=2e-6)
    check(aten.native_layer_norm, x, [length], None, None, 1e-12)
    check(aten.native_batch_norm, x.t(), None, None, torch.zeros(3), torch.ones(3), True, 1, 1e-12)


@each("dtype", [torch.float16, torch.bfloat16])
def test_half_inputs_take_float32_parameters(dtype):
    x = torch.randn(4, 8, 16).to(dtype)
    for layer in (nn.BatchNorm1d(8), nn.GroupNorm(2, 8), nn.LayerNorm(16)):
        trains(layer, x, close.using(gradients=True, rtol=2e-2, atol=2e-2))
        fails(layer, x.double())


@pytest.mark.core
def test_doubles_train_with_or_without_float64():
    for layer in (nn.RMSNorm(6), nn.BatchNorm1d(6)):
        x = torch.randn(5, 6, dtype=torch.float64)
        trains(layer.double(), x, close.using(gradients=True, rtol=1e-12, atol=1e-12))


def test_empty_inputs():
    trains(nn.GroupNorm(2, 4), torch.randn(0, 4, 5))
    trains(nn.LayerNorm(5), torch.randn(0, 5))
    close(aten.native_layer_norm, torch.randn(3, 0), [0], None, None, 1e-5)
    fails(aten.native_batch_norm, torch.randn(0, 3), None, None, None, None, True, 0.1, 1e-5)


def test_batch_norm_forms():
    x, (weight, bias, mean, variance) = torch.randn(4, 3, 5), torch.rand(4, 3)
    x[:, 1] = 2
    for running in [(mean, variance), (mean, None), (None, variance)]:
        agrees.using(exact=False)(aten.native_batch_norm, x, weight, None, *running, True, 0.2, 0.0)
        close(torch.batch_norm_update_stats, x, *running, 0.2)
    outs = {name: torch.empty(0) for name in ("out", "save_mean", "save_invstd")}
    for training in (True, False):
        agrees.using(exact=False)(
            aten._native_batch_norm_legit.out,
            x,
            weight,
            bias,
            mean,
            variance,
            training,
            0.2,
            0.1,
            **outs,
        )


def test_parameters_of_the_wrong_size_are_refused():
    x, short = torch.randn(4, 6, 2, device=DEVICE_NAME), torch.ones(5, device=DEVICE_NAME)
    with pytest.raises(RuntimeError, match="6 elements"):
        aten.native_batch_norm(x, None, None, short, short, True, 0.1, 1e-5)
    with pytest.raises(RuntimeError, match="6 elements"):
        aten.native_group_norm(x, short, None, 4, 6, 2, 2, 1e-5)
    assert short.eq(1).all()


@each("dim", [0, 2])
def test_weight_norm(dim, row_plan):
    direction = torch.randn(24, 50, 4)
    differentiates(torch._weight_norm, direction, torch.norm_except_dim(direction, 2, dim) + 1, dim)


@pytest.mark.core
def test_synchronized_steps_equal_one_batch_norm():
    layer, x, gradient = randomized(nn.BatchNorm2d(5)), *torch.randn(2, 7, 5, 3, 4)
    weight, bias, running_mean, running_var = (
        t.detach().to(DEVICE_NAME) for t in (*layer.parameters(), *list(layer.buffers())[:2])
    )
    parts, gradients = (t.to(DEVICE_NAME).split([2, 5]) for t in (x, gradient))
    expected = layer(x.requires_grad_())
    expected.backward(gradient)

    with strict():
        nothing = (torch.zeros_like(weight),) * 2  # What a process without samples sends.
        local = [nothing, *(torch.batch_norm_stats(part, layer.eps) for part in parts)]
        means, rstds = map(torch.stack, zip(*local, strict=True))
        counts = torch.tensor([0.0, 24, 60], device=DEVICE_NAME)
        found = torch.batch_norm_gather_stats_with_counts(
            parts[0], means, rstds, running_mean, running_var, layer.momentum, layer.eps, counts
        )
        out = [torch.batch_norm_elemt(part, weight, bias, *found, layer.eps) for part in parts]
        each_part = [(g, part, *found, weight) for g, part in zip(gradients, parts, strict=True)]
        reduced = [torch.batch_norm_backward_reduce(*a, True, True, True) for a in each_part]
        *sums, of_weight, of_bias = map(sum, zip(*reduced, strict=True))
        of_input = [torch.batch_norm_backward_elemt(*a, *sums, counts.int()) for a in each_part]

    of_layer = (layer.weight.grad, layer.bias.grad)
    torch.testing.assert_close(
        (torch.cat(out), running_mean, running_var, torch.cat(of_input), of_weight, of_bias),
        (expected, layer.running_mean, layer.running_var, x.grad, *of_layer),
        check_device=False,
    )
