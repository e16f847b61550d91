import random

import pytest
import torch
import torch.nn.functional as F
from ops.common import close, each, exact, fails

from torch_ext.testing.operands import sample

with_gradients = close.using(gradients=True)
ANTIALIASED = ["bilinear", "bicubic"]
ANTIALIASED += ["lanczos"] * hasattr(torch.ops.aten, "_upsample_lanczos2d_aa")


def targets(mode, count=12):
    """Sizes and factors, among them factors that are not the ratio of the sizes."""
    choose = random.Random(0)
    for _ in range(count):
        aligned = {}
        if mode in ("bilinear", "bicubic"):
            aligned = {"align_corners": choose.random() < 0.5}
        yield {"mode": mode, "size": [choose.randint(2, 90) for _ in "hw"]} | aligned
        factors = [choose.choice([0.3, 0.5, 1, 1.04, 1.7, 2, 2.04, 7.3]) for _ in "hw"]
        yield {"mode": mode, "scale_factor": factors} | aligned


def image(dtype=torch.float32):
    return sample((1, 1, 14, 22), dtype, 0, 255 if dtype == torch.uint8 else 1)


@each("mode", ["nearest", "nearest-exact", "bilinear", "bicubic"])
def test_random_targets(mode):
    for target in targets(mode):
        with_gradients(F.interpolate, image(), **target)


@each("mode", ANTIALIASED, core=["bicubic"])
def test_antialiasing(mode):
    for target in targets(mode, 4):
        with_gradients(F.interpolate, image(), antialias=True, **target)


@each("mode", ANTIALIASED)
def test_bytes_equal_the_cpus(mode):
    for target in targets(mode, 6):
        for antialias in {True, mode == "lanczos"}:
            exact(F.interpolate, image(torch.uint8), antialias=antialias, **target)
    exact(F.interpolate, sample((1, 1, 2, 3000), torch.uint8, 0, 255), 2, mode=mode, antialias=True)


@each("mode", ["nearest", "bilinear"], core=["bilinear"])
def test_a_decoders_step(mode, tuning):
    x = sample((1, 8, 40, 41), low=0, high=1)
    for layout in (torch.contiguous_format, torch.channels_last):
        with_gradients(F.interpolate, x.contiguous(memory_format=layout), None, 2, mode)


def test_positions_far_from_the_origin():
    with_gradients(F.interpolate, sample((1, 1, 5000), low=0, high=1), 7001, mode="linear")
    for mode in ("nearest", "nearest-exact"):
        exact.using(gradients=True)(F.interpolate, sample((1, 1, 100_003)), 70_001, mode=mode)


def test_a_float64_position_just_below_a_whole_number():
    exact(F.interpolate, sample((1, 1, 18), torch.float64), 33, mode="nearest-exact")


def test_the_gradient_of_one_pixel_spread_wide():
    gradient = torch.ones(1, 1, 1, 1).expand(1, 2, 300, 300)
    exact(torch.ops.aten.upsample_nearest2d_backward, gradient, [300, 300], [1, 2, 1, 1])


def test_nearest_keeps_every_value():
    values = torch.tensor([[[torch.nan, -0.0, 1e-40, -torch.inf]]])
    exact(F.interpolate, values, 9)


@each("mode", ["bilinear", "nearest", "bicubic"], core=["bilinear"])
@each("padding", ["zeros", "border", "reflection"])
def test_grid_sample(mode, padding):
    x = sample((2, 5, 7, 6), low=0, high=1)
    grid = sample((2, 21, 22, 2), low=-3.5, high=3.5)
    on_the_edges = sample((2, 21, 22, 2), low=-8, high=8).round() / 4
    # The CPU scales a gradient by zero after summing it, which keeps the sum's sign.
    check = with_gradients.using(signed_zeros=False)
    for aligned in (False, True):
        check(F.grid_sample, x, grid, mode, padding, aligned)
        check(F.grid_sample, x[..., :5, :5], on_the_edges, mode, padding, aligned)


@each("mode", ["bilinear", "nearest", "bicubic"])
@each("padding", ["zeros", "border", "reflection"])
def test_grid_points_that_are_not_finite(mode, padding):
    values = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e30, -1e30, 0.3])
    grid = torch.cartesian_prod(values, values).view(1, 6, 6, 2)
    close(F.grid_sample, sample((1, 2, 4, 5)), grid, mode, padding, False)


def test_affine_grids():
    for size in [(2, 1, 3, 4), (2, 1, 2, 3, 4)]:
        theta = sample((2, len(size) - 2, len(size) - 1), low=-1, high=1)
        with_gradients(F.affine_grid, theta, size, align_corners=False)


def test_bad_grids():
    x, grid = sample((1, 2, 4, 5)), sample((1, 3, 3, 2))
    fails(F.grid_sample, x, grid.half(), align_corners=False)
    fails(F.grid_sample, x, grid[..., :1], align_corners=False)


@pytest.mark.core
def test_patches_and_back(tuning):
    for window in [(3, 1, 1, 1), ((2, 3), (3, 2), (4, 0), (2, 3))]:
        columns = F.unfold(sample((2, 4, 23, 24)), *window)
        with_gradients(F.fold, columns, (23, 24), *window)
