import math

import pytest
import torch
import torch.nn.functional as F
from ops.common import close, each, exact, fails

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

REDUCTIONS = ["none", "mean", "sum"]
trains = close.using(gradients=True, signed_zeros=False)


def scores(*shape, dtype=torch.float32):
    return sample(shape, dtype, -3, 3).requires_grad_()


@each("reduction", REDUCTIONS, core=["mean"])
@pytest.mark.parametrize("shape", [(5_003, 7), (3, 20_011), (2, 5, 61, 67)], ids=str)
def test_nll_loss(shape, reduction, tuning):
    """Many samples, and more classes than a small binding range holds."""
    target = torch.randint(shape[1], shape[:1] + shape[2:])
    target.view(-1)[::3] = -100
    weight = sample(shape[1], low=0.1, high=1)
    check = trains.using(in_float64=True, rtol=1e-5, atol=1e-3 if reduction == "sum" else 1e-6)
    check(F.nll_loss, scores(*shape), target, weight, reduction=reduction)


@each("reduction", REDUCTIONS)
def test_nll_loss_with_nothing_to_count(reduction):
    x = torch.full((3, 4), math.nan).requires_grad_()
    trains(F.nll_loss, x, torch.full((3,), 2), ignore_index=2, reduction=reduction)
    trains(F.nll_loss, x[:0], torch.full((0,), 2), reduction=reduction)
    close(F.nll_loss, x[:, :0], torch.full((3,), -100), reduction=reduction)


def test_a_half_loss_is_summed_in_float32():
    x, target = torch.full((9_000, 2), -10, dtype=torch.float16), torch.zeros(9_000).long()
    assert F.nll_loss(x.to(DEVICE), target.to(DEVICE)).item() == 10
    assert F.mse_loss(x.to(DEVICE), torch.zeros_like(x, device=DEVICE)).item() == 100


@each("bad", [4, -1, 2**32, -(2**63)], core=[4])
def test_a_bad_target_raises_and_spares_memory(bad):
    target = torch.tensor([bad, bad])
    fails(F.nll_loss, sample((2, 4)), target)
    fails(F.nll_loss, sample((2, 4, 1, 1)), target.view(2, 1, 1), sample(4))
    fails(F.multi_margin_loss, sample((2, 4)), target)

    memory = torch.ones(6, 4, device=DEVICE)
    x, one, target = memory[:2], memory[0, 0], target.to(DEVICE)
    torch.ops.aten.nll_loss_backward(one, x, target, None, 1, -100, one, grad_input=memory[2:4])
    with pytest.raises(IndexError, match=r"^nll_loss_backward: an index is out of range"):
        memory.cpu()
    assert memory.sum(1).tolist() == [4, 4, 0, 0, 4, 4]


@each("loss", [F.mse_loss, F.smooth_l1_loss, F.huber_loss], core=[F.mse_loss])
def test_long_pointwise_losses(loss, tuning):
    trains.using(in_float64=True)(loss, scores(131, 257), sample((257, 131), low=-3, high=3).t())


@each("loss", [F.mse_loss, F.smooth_l1_loss, F.huber_loss])
def test_special_values(loss):
    values = torch.tensor([0, 1, -1, 0.5, 2, math.inf, -math.inf, math.nan])
    trains(loss, *torch.cartesian_prod(values, values).unbind(1), reduction="none")


def test_a_reduced_loss_holds_no_more_memory_than_its_value():
    x = torch.ones(1_000, device=DEVICE)
    assert F.mse_loss(x, x).untyped_storage().nbytes() == 4


def test_binary_cross_entropy_at_and_beyond_its_ends():
    values = torch.tensor([0, 1e-30, 0.5, 1 - 2**-24, 1])
    x, target = torch.cartesian_prod(values, values).t().contiguous()
    trains(F.binary_cross_entropy, x.detach().requires_grad_(), target, reduction="none")
    for bad in (-0.1, 1.1, math.nan):
        fails(F.binary_cross_entropy, torch.tensor([bad]), torch.ones(1))
        fails(F.binary_cross_entropy, torch.ones(1), torch.tensor([bad]))


@each("p", [1, 2])
def test_multi_margin_over_many_classes(p):
    weight = sample(3_001, low=0.1, high=1)
    check = trains.using(in_float64=True)
    check(F.multi_margin_loss, scores(5, 3_001), torch.randint(3_001, (5,)), p, 0.5, weight)


def test_multilabel_margin_with_repeated_and_many_labels():
    target = torch.randint(4_200, (3, 4_200))
    target[0, 0] = target[1, 9] = target[2, 4_150] = -1
    target[1, 1] = target[1, 0]
    target[2, :4_150] %= 50
    x = (scores(3, 4_200).detach() * 64).round().div(64).requires_grad_()
    check = trains.using(in_float64=True, rtol=1e-5, atol=1e-6)
    check(F.multilabel_margin_loss, x, target, reduction="none")
    fails(F.multilabel_margin_loss, sample((1, 3)), torch.tensor([[0, -1, 3]]))


@each("zero_infinity", [False, True], core=[True])
@each("packed", [False, True])
def test_ctc_loss(packed, zero_infinity):
    """Repeated labels, an empty target, no frames, and too few frames for the target."""
    targets = torch.tensor([[1, 1, 3], [0, 1, 0], [3, 3, 3], [4, 0, 4], [1, 1, 1], [1, 1, 1]])
    frames, lengths = [9, 4, 4, 7, 0, 0], [3, 2, 3, 0, 0, 1]
    if packed:
        targets = torch.cat([row[:length] for row, length in zip(targets, lengths, strict=True)])
    x = scores(9, 6, 5).detach().log_softmax(2).requires_grad_()
    trains(F.ctc_loss, x, targets, frames, lengths, 2, "none", zero_infinity)


def test_ctc_loss_refuses_bad_lengths_and_labels():
    x, targets = sample((4, 1, 3)), torch.tensor([[1, 2]])
    for frames, lengths in ([5], [2]), ([4], [3]), ([-1], [2]), ([4, 4], [2]):
        fails(F.ctc_loss, x, targets, frames, lengths)
    loss = F.ctc_loss(x.to(DEVICE), targets.to(DEVICE) + 1, [4], [2], reduction="none")
    with pytest.raises(RuntimeError, match=r"^ctc_loss: an index is out of range"):
        loss.cpu()


def test_byte_targets_and_a_single_sample():
    exact(F.nll_loss, sample((3, 4)), torch.tensor([3, 0, 1], dtype=torch.uint8), reduction="none")
    trains(F.nll_loss, scores(4), torch.tensor(2), sample(4, low=1, high=2), reduction="none")


def test_binary_cross_entropy_refuses_an_out_that_repeats_elements():
    def into_repeats(x):
        out = x.new_zeros(4).expand(3, 4)
        return torch.ops.aten.binary_cross_entropy.out(x, x, None, 0, out=out)

    fails(into_repeats, torch.full((3, 4), 0.5))
