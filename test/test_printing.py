import math
import re

import pytest
import torch

import torch_ext
from torch_ext.testing import DEVICE

VALUES = [[1, -20, 300], [1e-4, 0.05], [0.5, 6e4], [0, math.nan, -math.inf], [], range(2000)]


@pytest.mark.core
@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64], ids=str
)
def test_a_tensor_prints_as_on_the_cpu_with_no_fallback(dtype):
    def numbers(tensor):
        return re.sub(r",\s+(device|dtype)=.*|\)$", "", repr(tensor), flags=re.DOTALL)

    for values in VALUES:
        x = torch.tensor(values, dtype=dtype)
        with torch_ext.strict():
            assert numbers(x.to(DEVICE)) == numbers(x)
