import random

import pytest
import torch
from ops.common import each, exact, fails
from ops.test_products import whole_numbers
from torch._subclasses import FakeTensorMode
from torch.nn import functional as F


def with_gradients(x, weight, bias, **options):
    """The result, and its three gradients for an upstream gradient of whole numbers."""
    rank = x.dim() - 2
    stride, padding, dilation, extra = (
        [options.get(name, default)] * rank
        for name, default in [("stride", 1), ("padding", 0), ("dilation", 1), ("extra", 0)]
    )
    rest = (
        stride,
        padding,
        dilation,
        options.get("transposed", False),
        extra,
        options.get("groups", 1),
    )
    y = torch.convolution(x, weight, bias, *rest)
    upstream = y.sign()
    return y, torch.ops.aten.convolution_backward(
        upstream, x, weight, bias.shape, *rest, [True] * 3
    )


def check(x_shape, weight_shape, layout=torch.contiguous_format, dtype=torch.float32, **options):
    x, weight = (
        whole_numbers(*shape, dtype=dtype).contiguous(memory_format=layout)
        for shape in (x_shape, weight_shape)
    )
    channels = (
        weight_shape[1] * options.get("groups", 1) if "transposed" in options else weight_shape[0]
    )
    exact(with_gradients, x, weight, whole_numbers(channels, dtype=dtype), **options)


LAYOUTS = [torch.contiguous_format, torch.channels_last]


@each("layout", LAYOUTS, core=[torch.channels_last])
def test_padded(layout, tuning):
    check((2, 16, 9, 11), (24, 16, 3, 3), layout, padding=1)


def test_halves(tuning):
    x, weight = (whole_numbers(n, 6, 6, 16, dtype=torch.float16).movedim(3, 1) for n in (2, 16))
    exact(F.conv2d, x, weight, padding=1)


@each("transposed", [False, True])
def test_halves_that_a_gpu_copies_to_channels_last(transposed, tuning):
    options = {"transposed": True} if transposed else {}
    check((2, 16, 7, 6), (16, 8, 3, 3), dtype=torch.float16, groups=2, stride=2, **options)


def test_a_first_layer(tuning):
    check((1, 3, 33, 33), (16, 3, 7, 7), stride=2, padding=3)


@each("layout", LAYOUTS)
def test_depthwise(layout, tuning):
    check((2, 24, 15, 14), (24, 1, 3, 3), layout, padding=1, groups=24)


@pytest.mark.parametrize(
    ("layout", "taps", "options"),
    [
        pytest.param(
            torch.contiguous_format, 5, {"stride": 2, "padding": 2}, marks=pytest.mark.core
        ),
        (torch.channels_last, 3, {"dilation": 2}),
    ],
)
def test_depthwise_with_gaps(layout, taps, options, tuning):
    check((3, 24, 37, 21), (24, 1, taps, taps), layout, groups=24, **options)


@pytest.mark.core
def test_a_long_signal(tuning):
    check((1, 2, 40_001), (2, 2, 3), padding=2, dilation=2)


def test_three_dimensions():
    check((1, 4, 7, 8, 9), (6, 2, 3, 2, 3), padding=1, groups=2)


def test_padding_wider_than_the_input():
    check((1, 2, 2, 3), (2, 2, 1, 2), padding=5, stride=7)


def test_random_geometries():
    draw = random.Random(0)
    for _ in range(40):
        stride, dilation, groups = (draw.randint(1, top) for top in (4, 3, 2))
        options = {
            "stride": stride,
            "dilation": dilation,
            "groups": groups,
            "padding": draw.randint(0, 3),
        }
        taps = [draw.randint(1, 4) for _ in range(2)]
        if draw.random() < 0.5:
            options |= {"transposed": True, "extra": draw.randrange(stride)}
        check((2, 2 * groups, 10, 11), (2 * groups, 2, *taps), **options)


@pytest.mark.core
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("last", [(), (0,), (1,)])
def test_fake_tensors_have_the_real_strides(rank, last):
    def strides():
        x, weight = (
            torch.zeros(2, *[size] * rank, 2, device="privateuseone").movedim(-1, 1)
            if k in last
            else torch.zeros(2, 2, *[size] * rank, device="privateuseone")
            for k, size in enumerate([4, 2])
        )
        y, gradients = with_gradients(x, weight, x.new_zeros(2))
        return [tensor.stride() for tensor in (y, *gradients)]

    real = strides()
    with FakeTensorMode():
        assert strides() == real


def test_bad_arguments():
    x, weight = whole_numbers(1, 2, 4, 4), whole_numbers(2, 2, 3, 3)
    fails(F.conv2d, x, weight.half())
    fails(F.conv2d, x, weight, dilation=3)
    fails(F.conv_transpose2d, x, weight, output_padding=1)
    fails(F.conv_transpose2d, x, weight, padding=4)
