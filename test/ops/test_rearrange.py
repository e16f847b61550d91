import pytest
import torch
from ops.common import each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample


@each("dim", [0, 1, 2], core=[1])
def test_many_small_tensors(dim):
    lengths = [1, 3, 0, 2, 1, 4, 1100, 2, 2, 1, 5, 3, 1, 1, 2]
    shapes = [(*(2, 3, 4)[:dim], n, *(2, 3, 4)[dim + 1 :]) for n in lengths]
    parts = [sample(shape, seed=seed) for seed, shape in enumerate(shapes)]
    exact(torch.cat, parts, dim)
    parts[9], parts[10] = parts[9].double(), parts[10].mT.contiguous().mT
    exact(torch.cat, parts, dim)


def test_stacking_views_in_any_order():
    exact(lambda x: torch.stack(x.unbind()[::-1] * 2, 1), sample((300, 5, 70), torch.int16))
    exact(lambda x: torch.stack(x[1:].split(8)[:-1]), sample(808, torch.uint8))


def test_roll_in_several_dimensions():
    exact(torch.roll, sample((5, 6, 7)).permute(2, 0, 1), (-8, 3, 2), (0, 2, 0))
    exact.over(torch.roll, [(sample((2, 5, 6, 3)), (n, -2), (1, -2)) for n in (0, 1, -13)])


def test_repeat_interleave_of_uneven_counts():
    counts = sample(3_000, torch.int32, 0, 3)
    counts[[0, -1]], counts[1_000] = 0, 20_000
    exact(torch.repeat_interleave, counts)
    exact(torch.repeat_interleave, counts, output_size=int(counts.sum()))
    exact(torch.repeat_interleave, torch.zeros(3, dtype=torch.int64))
    fails(torch.repeat_interleave, torch.tensor([2, -1]))


@each("counts", [[1, 1], [1, 3], [4, -1]], core=[[4, -1]])
def test_a_wrong_output_size_raises_by_the_next_wait(counts):
    x = torch.arange(2, device=DEVICE)
    with pytest.raises(RuntimeError, match="repeat_interleave"):
        x.repeat_interleave(torch.tensor(counts, device=DEVICE), output_size=3).cpu()
    assert x.tolist() == [0, 1]


@each("window", [(3, 1), (7, 2), (6, 3), (38, 1), (31, 4)])
def test_overlapping_windows_add_up(window):
    gradient = sample(torch.empty(2, 40, 3).unfold(1, *window).shape, torch.int32)
    exact(torch.ops.aten.unfold_backward, gradient, (2, 40, 3), -2, *window)
