import math

import pytest
import torch
from ops.common import HAS_NAMES, close, each, exact, within

from torch_ext.testing.operands import sample, special_values

ORDERS = [0, 1, 2, 3.5, -1, math.inf, -math.inf]
norm = torch.linalg.vector_norm


@each("order", ORDERS, core=[2])
def test_special_values(order):
    values = torch.tensor([0, -0.0, 1, -2.5, math.inf, -math.inf, math.nan])
    close(norm, torch.cartesian_prod(values, values), order, 1)


def test_one_element_is_its_own_norm():
    exact(norm, special_values()[:, None], 2, 1)


@each("order", [2, 3.5])
def test_long_vectors(order, tuning):
    within(8, torch.float32).using(in_float64=True)(norm, sample(100_352), order)


def test_halves_accumulate_in_float32():
    close(norm, torch.full((999,), 300, dtype=torch.float16))
    close(torch.renorm, torch.full((2, 999), 3e4, dtype=torch.float16), 2, 0, 100)


def test_logsumexp(tuning):
    values = special_values(subnormals=False)
    close(torch.logsumexp, torch.cartesian_prod(values, values), 1)
    for dim in (0, 1):
        close(torch.logsumexp, sample((4_100, 8), low=990, high=1e3), dim)


@pytest.mark.skipif(not HAS_NAMES, reason="this PyTorch has no named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_logsumexp_keeps_names():
    close(torch.logsumexp, sample((3, 4)).refine_names("a", "b"), "b")
