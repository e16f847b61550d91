import pytest
import torch
from ops.common import close

from torch_ext.testing.operands import sample


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("size", [pytest.param(64, marks=pytest.mark.core), 131])
def test_reads_one_triangle_at_any_size(size, upper):
    matrix = sample((2, size, size), low=-1, high=1) / size + torch.eye(size)
    unread = torch.ones(size, size, dtype=torch.bool).triu(1)
    matrix.masked_fill_(unread.mT if upper else unread, torch.nan)
    sides = sample((size, 5), low=-1, high=1)
    close(torch.linalg.solve_triangular, matrix, sides, upper=upper)
    close(torch.linalg.solve_triangular, matrix, sides.mT, upper=upper, left=False)
