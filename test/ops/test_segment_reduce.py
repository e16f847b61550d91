import math

import pytest
import torch
from ops.common import close, each, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

KINDS = ["sum", "mean", "prod", "max", "min"]
trains = close.using(gradients=True, signed_zeros=False)


@each("kind", KINDS, core=["mean"])
def test_long_segments_in_a_batch(kind):
    lengths = torch.tensor([[0, 3, 4_500, 497], [4_999, 0, 0, 1]])
    data = sample((2, 5_000, 4), low=0.99, high=1.01)
    check = trains.using(in_float64=True, rtol=1e-4, atol=1e-6)
    check(torch.segment_reduce, data, kind, lengths=lengths, axis=1)


@each("kind", KINDS)
def test_zeros_nans_and_ties(kind):
    values = torch.tensor([0, 2, -3, math.nan])
    data = torch.cartesian_prod(values, values, values).flatten()
    trains(torch.segment_reduce, data, kind, offsets=torch.arange(3, 190, 3), initial=2)


@pytest.mark.parametrize("lengths", [[2, 2], [4, -1]], ids=str)
def test_bad_lengths_raise(lengths):
    fails(torch.segment_reduce, sample(3), "sum", lengths=torch.tensor(lengths))


def test_unchecked_segments_stay_within_the_data():
    data, offsets = torch.ones(9, device=DEVICE)[3:6], torch.tensor([-2, 1, 2**40], device=DEVICE)
    assert torch.segment_reduce(data, "sum", offsets=offsets, unsafe=True).tolist() == [1, 2]
