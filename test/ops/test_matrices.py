import itertools

import torch
from ops.common import each, exact

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import layouts, sample, special_values

OFFSETS = [-(2**40), -6, -2, 0, 1, 3, 7, 2**40]


@each("fn", [torch.tril, torch.triu], core=[torch.triu])
def test_triangles(fn):
    exact.over(fn, itertools.product([sample((2, 5, 7))], OFFSETS))
    exact.over(fn, itertools.product(layouts(sample((2, 5, 7))).values(), [1]))
    exact(fn, special_values().expand(36, 36))


@each("fn", [torch.Tensor.tril_, torch.Tensor.triu_])
def test_triangles_in_place(fn):
    for shape in [(2, 5, 7), (9, 2), (1, 1)]:
        views = layouts(sample(shape))
        del views["expanded"]  # PyTorch leaves writes to such a tensor undefined.
        exact.over(fn, itertools.product(views.values(), OFFSETS))


def test_large_triangles(tuning):
    exact(lambda x: x.tril_(-3), sample((3, 257, 259), torch.int8))
    exact(torch.triu, sample((128, 64)).t(), 5)


@each("fn", [torch.tril_indices, torch.triu_indices], core=[torch.triu_indices])
def test_triangle_indices(fn):
    exact.over(fn, itertools.product([0, 1, 5, 8], [1, 5], OFFSETS[1:-1]), device=DEVICE)
    exact(fn, 1_500, 1_400, -7, device=DEVICE)


def test_triangle_indices_of_a_huge_matrix():
    exact(torch.tril_indices, 2**40, 2**40, 3 - 2**40, device=DEVICE)
    exact(torch.triu_indices, 3, 2**40, 2**40 - 4, device=DEVICE)


def test_cross_rounds_each_product():
    x = sample((50, 3))
    exact(lambda x: torch.linalg.cross(x, x) == 0, x.round())
    exact(torch.linalg.cross, x.half(), sample((1, 3), torch.float16, seed=1))
