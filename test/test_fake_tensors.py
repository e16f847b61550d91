import pytest
import torch
from torch._subclasses import FakeTensorMode

from torch_ext.testing import DEVICE

aten = torch.ops.aten
CALLS = {
    "padding": lambda x: aten.replication_pad2d_backward(x, x, [0, 0, 0, 0]),
    "nonzero_static": lambda x: x.nonzero_static(size=3),
}


@pytest.mark.core
@pytest.mark.parametrize("name", CALLS)
def test_a_fake_result_has_the_real_strides(name):
    x = torch.ones(2, 3, 4, 5, device=DEVICE).contiguous(memory_format=torch.channels_last)
    real = CALLS[name](x)
    with FakeTensorMode() as mode:
        fake = CALLS[name](mode.from_tensor(x))
    assert (fake.shape, fake.stride()) == (real.shape, real.stride())
