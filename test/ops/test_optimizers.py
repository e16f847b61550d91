import pytest
import torch
from ops.common import close, each, exact

from torch_ext.testing import DEVICE
from torch_ext.testing.operands import sample

SHAPES = [(64, 64), (7, 33), (3,), (), (0,), (2, 3, 4, 5)]


def tensors(seed, dtype=torch.float32):
    return [sample(shape, dtype, seed=seed + k) for k, shape in enumerate(SHAPES)]


def train(optimizer, parameters, gradients, scales=(None,) * 3, **options):
    """Takes a fused step for each of `scales`. An infinite one stands for an overflow."""
    optimizer = getattr(torch.optim, optimizer)(parameters, fused=True, **options)
    device = parameters[0].device
    for step, scale in enumerate(scales):
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient / (step + 1) ** 2 + parameter / 8
        if scale is not None:
            optimizer.grad_scale = torch.tensor(min(scale, 4.0), device=device)
            optimizer.found_inf = torch.tensor(float(scale == torch.inf), device=device)
        optimizer.step()
    return [p.grad for p in parameters], [dict(optimizer.state[p]) for p in parameters]


OPTIONS = {
    "adam": ("Adam", {"weight_decay": 0.1}),
    "adamw": ("AdamW", {"weight_decay": 0.1, "maximize": True, "betas": (0.0, 0.9)}),
    "amsgrad": ("Adam", {"amsgrad": True, "betas": (0.4, 0.5)}),
    "sgd": ("SGD", {"weight_decay": 0.1, "maximize": True}),
    "momentum": ("SGD", {"momentum": 0.9, "dampening": 0.2}),
    "nesterov": ("SGD", {"momentum": 0.9, "nesterov": True}),
    "adagrad": ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1}),
}


@each("name", OPTIONS, core=["amsgrad"])
def test_fused_steps(name):
    optimizer, options = OPTIONS[name]
    close(train, optimizer, tensors(0), tensors(10), lr=0.1, **options)


@each("name", ["adam", "nesterov"])
def test_scaled_steps_with_a_tensor_for_the_rate(name):
    optimizer, options = OPTIONS[name]
    scales = (2.0, torch.inf, 4.0)
    close(train, optimizer, tensors(0), tensors(10), scales, lr=torch.tensor(0.1), **options)


@each("dtype", [torch.bfloat16, torch.float64], core=[torch.float64])
def test_other_dtypes(dtype):
    close(train, "AdamW", tensors(0, dtype), tensors(10, dtype), (None,), lr=0.1)


def test_many_elements(tuning):
    parameters, gradients = ([sample(40_000 + k, seed=k + j) for k in range(4)] for j in (0, 9))
    close(train, "AdamW", parameters, gradients, (None,), lr=0.1)


def test_a_gradient_in_another_layout_than_its_parameter():
    # The CPU's fused step pairs these up by their places in memory.
    parameter, gradient = sample((4, 5)), sample((5, 4), seed=1).t()
    moved = parameter.to(DEVICE)
    moved.grad = gradient.to(DEVICE)
    torch.optim.SGD([moved], lr=0.5, fused=True).step()
    torch.testing.assert_close(moved.cpu(), parameter - 0.5 * gradient)


def test_lists_that_do_not_match_change_nothing():
    parameters = [torch.ones(3, device=DEVICE), torch.ones(4, device=DEVICE)]
    options = dict.fromkeys(("nesterov", "maximize", "is_first_step"), False)
    options |= {"weight_decay": 0, "momentum": 0, "lr": 1, "dampening": 0}
    for gradients in (parameters[:1], parameters[:1] * 2, [p.cpu() for p in parameters]):
        with pytest.raises(RuntimeError, match="same"):
            torch._fused_sgd_(parameters, gradients, [], **options)
    assert torch.cat(parameters).tolist() == [1] * 7


@pytest.mark.core
@pytest.mark.parametrize("bad", [None, (0, torch.inf), (1, torch.nan)], ids=str)
def test_unscaling_finds_what_is_not_finite(bad):
    gradients = [*tensors(0), sample((4, 6))[:, ::2], sample(5, torch.float16)]
    gradients.append(sample(5, torch.float64))
    if bad:
        gradients[bad[0]][-1, -1] = bad[1]
    unscale = torch._amp_foreach_non_finite_check_and_unscale_
    exact(unscale, gradients, torch.zeros(1), torch.tensor([0.25]))


@pytest.mark.parametrize(
    ("scale", "successes", "found"), [(4.0, 0, 0.0), (4.0, 2, 0.0), (4.0, 2, 1.0), (3e38, 2, 0.0)]
)
def test_updating_the_scale(scale, successes, found):
    state = torch.tensor(scale), torch.tensor(successes, dtype=torch.int32), torch.tensor([found])
    exact(torch._amp_update_scale_, *state, 2.0, 0.5, 3)


@pytest.mark.parametrize("fused", [False, True])
def test_a_scaler_skips_an_overflow_and_recovers(fused):
    def steps(weight):
        optimizer = torch.optim.AdamW([weight.requires_grad_()], lr=0.1, fused=fused)
        scaler = torch.GradScaler(weight.device.type, growth_interval=2)
        scales = []
        for factor in (1, 1e38, 1, 1):
            optimizer.zero_grad()
            scaler.scale((weight * weight * factor).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert scales == [2**16, 2**15, 2**15, 2**16]

    close(steps, sample(6))
