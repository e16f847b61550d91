"""The convolutions of real models, forward and backward, in both layouts."""

from collections.abc import Iterator
from functools import partial

import torch
from case import Case
from torch import Tensor
from torch.nn import functional as F

# Channels in and out, the window's side, the stride and the groups.
LAYERS = {
    "conv 3x3": (128, 128, 3, 1, 1),
    "conv 1x1": (256, 128, 1, 1, 1),
    "conv 7x7 of an image": (3, 64, 7, 2, 1),
    "depthwise conv 3x3": (96, 96, 3, 1, 96),
}
SIDE = 56


def cases() -> Iterator[Case]:
    for name, (inputs, outputs, window, stride, groups) in LAYERS.items():
        call = partial(F.conv2d, stride=stride, padding=window // 2, groups=groups)
        operands = partial(_operands, (outputs, inputs // groups, window, window), inputs)
        yield Case(name, call, prepare=operands, flops=partial(_flops, stride))
        if inputs == outputs:
            yield Case(f"{name}, channels last", call, prepare=partial(operands, last=True))
            yield Case(f"{name}, backward", partial(_backward, groups), prepare=operands)
    half = partial(_operands, (128, 128, 3, 3), 128, last=True)
    padded = partial(F.conv2d, padding=1)
    yield Case("conv 3x3, channels last", padded, dtype=torch.float16, prepare=half)
    upward = partial(F.conv_transpose2d, stride=2, padding=1)
    yield Case("transposed conv 4x4", upward, prepare=partial(_operands, (64, 32, 4, 4), 64))


def _operands(
    weight_shape: tuple[int, ...], channels: int, matrix: Tensor, last: bool = False
) -> tuple[Tensor, Tensor]:
    """Images that hold an eighth of the matrix's elements, or one small image."""
    side = min(SIDE, len(matrix) // 4)
    batch = max(matrix.numel() // (8 * max(channels, 16) * side**2), 1)
    layout = torch.channels_last if last else torch.contiguous_format
    x, weight = (
        (torch.rand(shape, generator=torch.Generator().manual_seed(0)) - 0.5)
        .to(matrix.dtype, memory_format=layout)
        .to(matrix.device)
        for shape in ((batch, channels, side, side), weight_shape)
    )
    return x, weight


def _backward(groups: int, x: Tensor, weight: Tensor) -> object:
    ones, wanted = [1, 1], [True, True, False]
    return torch.ops.aten.convolution_backward(
        x, x, weight, None, ones, ones, ones, False, [0, 0], groups, wanted
    )


def _flops(stride: int, x: Tensor, weight: Tensor) -> int:
    return 2 * x[:, 0, ::stride, ::stride].numel() * weight.numel()
