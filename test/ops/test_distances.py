import math

import torch
from ops.common import close, each

from torch_ext.testing.operands import sample

trains = close.using(gradients=True, signed_zeros=False, in_float64=True, rtol=1e-5, atol=5e-5)


def points(*shape, seed=0):
    """On a grid, so that coordinates and whole points coincide in any precision."""
    return sample(shape, low=-2, high=2, seed=seed).round()


@each("order", [0, 0.5, 1, 2, 3, math.inf], core=[2])
def test_cdist_broadcasts_and_meets_equal_points(order):
    x, y = points(2, 1, 9, 3), points(3, 3, 21, seed=1).mT
    trains(torch.cdist, x, y, order, "donot_use_mm_for_euclid_dist")


def test_cdist_of_long_points(tuning):
    trains(torch.cdist, points(3, 5_000), points(4, 5_000, seed=1), 1)


@each("count", [2, 201], core=[201])
def test_pdist_in_blocks(count):
    trains(torch.pdist, points(count, 5))
