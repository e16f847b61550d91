import math

import torch
from ops.common import close, each, exact, fails

from torch_ext.testing.operands import sample


@each("dtype", [torch.float32, torch.int16, torch.complex64, torch.bool], core=[torch.float32])
def test_addr(dtype, tuning):
    x, column, row = (sample(shape, dtype) for shape in [(301, 257), 257, 602])
    close(torch.addr, x.T, column, row[::2])
    close(torch.Tensor.addr_, x, row[::2], column)


def test_a_beta_of_zero_hides_nan():
    x, vector = torch.full((3, 3), math.nan), torch.arange(3.0)
    exact(torch.addr, x, vector, vector, beta=0, alpha=2)
    exact(torch.addr, x, vector, vector, beta=2)
    fails(torch.addr, x, vector, vector[:2])
