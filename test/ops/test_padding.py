import pytest
import torch
from ops.common import each, exact, fails
from torch.nn.functional import pad

from torch_ext._native import C
from torch_ext.testing import DEVICE
from torch_ext.testing.operands import layouts, sample

MODES = ["reflect", "replicate"]
# The second and third crop, the third so far that only a border is left.
PADDINGS = [(2, 3), (-2, 4, 1, -1), (-7, 5, 3, -5), (1, 0, 2, 3, 1, 1)]


@pytest.fixture(params=["whole", "piecewise"])
def plan(request):
    C.tune([f"piecewise_threshold={1 if request.param == 'piecewise' else 2**30}"])
    yield
    C.tune([])


@each("mode", MODES, core=["reflect"])
def test_padding_and_cropping(mode, plan):
    for padding in PADDINGS:
        exact(pad, sample((2, 3, 4, 5, 6)[-2 - len(padding) // 2 :]), padding, mode)


@each("mode", [*MODES, "circular", "constant"])
def test_layouts(mode, plan):
    for x in layouts(sample((2, 3, 5, 6))).values():
        exact(pad, x, (2, 1, 0, 3), mode)


@each("mode", MODES)
def test_gradients(mode):
    def gradient(x, padding):
        x = x.requires_grad_()
        padded = pad(x, padding, mode)
        weights = torch.arange(1.0, padded.numel() + 1, device=x.device).view(padded.shape)
        return torch.autograd.grad(padded, x, weights)

    for padding in PADDINGS:
        exact(gradient, sample((2, 3, 4, 5, 6)[-2 - len(padding) // 2 :]), padding)


def test_a_plane_of_many_windows(tuning):
    exact(pad, sample((1, 300, 301)), (7, 299, 1, 2), "reflect")


def test_bad_arguments():
    x = sample((1, 3, 4))
    fails(pad, x, (4, 0, 0, 0), "reflect")
    fails(torch.ops.aten.replication_pad2d_backward, x, x, (1, 1, 1, 1))
    with pytest.raises(RuntimeError, match="same device"):
        torch.ops.aten.reflection_pad1d_backward(x, x.to(DEVICE), (0, 0))
