"""Pooling, interpolation, grid sampling and patches."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from case import Case

Operator = Callable[[torch.Tensor], torch.Tensor]


def _images(x: torch.Tensor, channels: int, side: int, last: bool = False) -> torch.Tensor:
    """As many as the matrix fills, and smaller ones where it fills none."""
    channels = min(channels, x.numel() // 64)
    side = min(side, math.isqrt(x.numel() // channels))
    size = channels * side * side
    images = x.view(-1)[: x.numel() // size * size].view(-1, channels, side, side)
    return images.contiguous(memory_format=torch.channels_last if last else torch.contiguous_format)


def _both_ways(name: str, operator: Operator, *shape: int, last: bool = False) -> Iterator[Case]:
    def images(x: torch.Tensor) -> tuple[torch.Tensor]:
        return (_images(x, shape[0], shape[1], last),)

    def graph(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        leaf = images(x)[0].requires_grad_()
        result = operator(leaf)
        return result, leaf, result.detach()

    name += " channels_last" * last
    yield Case(name, operator, prepare=images)
    yield Case(f"{name} backward", partial(torch.autograd.grad, retain_graph=True), prepare=graph)


def _warp(x: torch.Tensor) -> torch.Tensor:
    grid = x.detach()[:, :2].permute(0, 2, 3, 1) * 2 - 2
    return F.grid_sample(x, grid, align_corners=False)


def cases() -> Iterator[Case]:
    stem = partial(F.max_pool2d, kernel_size=3, stride=2, padding=1)
    double = partial(F.interpolate, scale_factor=2)
    for last in (False, True):
        yield from _both_ways("max_pool2d(3, 2)", stem, 64, 112, last=last)
        yield from _both_ways(
            "avg_pool2d(2)", partial(F.avg_pool2d, kernel_size=2), 128, 56, last=last
        )
        for mode in ("nearest", "bilinear"):
            yield from _both_ways(f"{mode} x2", partial(double, mode=mode), 128, 32, last=last)
    yield from _both_ways("grid_sample", _warp, 32, 64)
    shrink = partial(F.interpolate, scale_factor=0.45, mode="bicubic", antialias=True)
    forward_only: list[tuple[str, Operator, int, int]] = [
        ("adaptive_avg_pool2d(7)", partial(F.adaptive_avg_pool2d, output_size=7), 512, 13),
        ("adaptive_max_pool2d(1)", partial(F.adaptive_max_pool2d, output_size=1), 64, 56),
        ("antialiased bicubic", shrink, 3, 500),
        ("unfold(3)", partial(F.unfold, kernel_size=3, padding=1), 32, 28),
    ]
    for case in forward_only:
        yield next(_both_ways(*case))
