import math

import pytest
import torch
import torch.nn.functional as F
from ops.common import close, each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

MODES = ["sum", "mean", "max"]
trains = close.using(gradients=True, signed_zeros=False, in_float64=True, rtol=1e-5, atol=1e-4)


def skewed(rows, *shape):
    """As tokens are: a few rows fill long runs, and some rows are never named."""
    return (torch.rand(shape) ** 6 * rows).long()


@each("by_frequency", [False, True], core=[True])
@each("columns", [24, 7])
def test_gradient(columns, by_frequency, tuning):
    """The gradient, and the sorted indices too, span more than a small binding range."""
    table = sample((900, columns))
    trains(F.embedding, skewed(900, 70, 130), table, 1, scale_grad_by_freq=by_frequency)


@each("dtype", [torch.float16, torch.bfloat16], core=[torch.bfloat16])
def test_half_gradients_are_rounded_once(dtype):
    ones, indices = torch.ones(6_144, 8, dtype=dtype), torch.full((6_144,), 2, dtype=torch.int32)
    backward = torch.ops.aten.embedding_dense_backward
    result = backward(ones.to(DEVICE), indices.to(DEVICE), 3, -1, False)
    assert result.tolist() == [[0] * 8, [0] * 8, [6_144] * 8]


def test_no_indices_and_no_columns():
    trains(F.embedding, torch.zeros(0, 3).long(), sample((4, 5)))
    exact(F.embedding, torch.tensor([1]), sample((4, 0)))
    for mode in MODES:
        trains(
            F.embedding_bag, torch.zeros(0).long(), sample((4, 5)), torch.zeros(2).long(), mode=mode
        )


@each("bad", [4, -1, 2**32])
def test_a_bad_index_is_reported_by_name(bad):
    table, indices = torch.zeros(4, 2, device=DEVICE), torch.tensor([[0, bad]], device=DEVICE)
    for function, error in (F.embedding, IndexError), (F.embedding_bag, RuntimeError):
        result = function(indices, table)
        with pytest.raises(error, match=f"^{function.__name__}: an index is out of range"):
            result.cpu()


def test_renorm_scales_a_repeated_row_once():
    indices = torch.tensor([[3, 1, 3], [3, -1, 1]])
    close(torch.embedding_renorm_, sample((6, 9), low=-1, high=1), indices, 1.7, 2.0)
    fails(torch.embedding_renorm_, torch.zeros(3, 2), indices, 1.0, 2.0)


@each("padding", [None, 0])
@each("mode", MODES, core=["max"])
def test_bags_short_empty_and_long(mode, padding, tuning):
    offsets = torch.tensor([0, 0, 1, 3, 128, 256, 300, 9_000, 9_100])
    table = sample((1_500, 12), low=-1, high=1)
    trains(F.embedding_bag, skewed(1_500, 9_100), table, offsets, mode=mode, padding_idx=padding)


def test_sample_weights():
    trains(
        F.embedding_bag,
        skewed(20, 700).int(),
        sample((20, 6), low=-1, high=1),
        torch.tensor([0, 5, 5, 700]),
        mode="sum",
        per_sample_weights=sample(700, low=-1, high=1),
        include_last_offset=True,
        padding_idx=1,
    )


@pytest.mark.core
def test_a_bag_longer_than_any_loop():
    indices = torch.randint(3, (1, 70_000))
    exact(F.embedding_bag, indices, torch.tensor([[1.0], [2], [4]]), mode="sum")


def test_a_nan_is_a_bags_maximum_only_if_it_leads():
    table = torch.tensor([[math.nan, 1], [2, math.nan], [-math.inf, -math.inf]])
    indices = torch.tensor([[0, 1], [1, 0], [2, 2]])
    exact(F.embedding_bag, indices, table, mode="max")
    exact(F.embedding_bag, indices.repeat(1, 400), table, mode="max")


@pytest.mark.parametrize("offsets", [[1, 2], [0, 4], [0, 2, 1]], ids=str)
def test_bad_offsets_raise(offsets):
    indices, offsets = torch.zeros(3, device=DEVICE).long(), torch.tensor(offsets, device=DEVICE)
    result = F.embedding_bag(indices, torch.ones(1, 2, device=DEVICE), offsets)
    with pytest.raises(RuntimeError, match=r"^embedding_bag_offsets"):
        result.cpu()
