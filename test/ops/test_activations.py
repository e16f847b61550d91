"""Activation functions and their gradients."""

import functools

import pytest
import torch
from ops.common import close, each, exact, fails, within
from torch.nn import functional as F

from torch_ext.testing.operands import sample, special_values


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


SMOOTH = [torch.sigmoid, torch.tanh, F.gelu, gelu_tanh, F.silu, F.mish, F.softplus, F.elu]
SMOOTH += [F.logsigmoid]
KINKED = [F.relu, F.relu6, F.leaky_relu, F.hardsigmoid, F.hardswish, F.hardshrink, F.softshrink]

with_gradients = close.using(gradients=True, signed_zeros=False)


@each("fn", SMOOTH, core=[F.gelu, F.silu, torch.tanh])
def test_large_inputs_saturate(fn):
    sizes = torch.logspace(-3, 30, 200)
    with_gradients.using(in_float64=True)(fn, torch.cat([sizes, -sizes]))


@each("fn", [F.silu, F.mish, F.softplus, F.elu, F.logsigmoid])
def test_tails_keep_their_relative_accuracy(fn):
    x = sample(999, low=-80, high=80)
    within(4, x.dtype).using(in_float64=True)(fn, x)


@each("dtype", [torch.float16, torch.bfloat16], core=[torch.float16])
@pytest.mark.parametrize("fn", [torch.sigmoid, torch.tanh, F.silu, F.gelu, gelu_tanh])
def test_every_half_is_within_one_ulp(fn, dtype):
    x = torch.arange(-(2**15), 2**15).short().view(dtype)
    # Leaves out subnormal float32 terms, and where the CPU's gelu cancels.
    x = x[(x.abs().double() > 1e-30) & (x > -5) & x.isfinite() | x.isnan()]
    within(1, dtype).using(in_float64=True)(fn, x)


def test_gelu_does_not_cancel_in_its_tail():
    # Half an ULP of x^2 / 2 = 12.5 is up to 8 ULP of its exponential.
    within(16, torch.float32).using(in_float64=True)(F.gelu, sample(999, low=-5, high=5))


@each("fn", KINKED, core=[F.relu])
def test_kinks_and_special_values(fn):
    with_gradients(fn, torch.arange(-14, 15) / 2)
    close.using(signed_zeros=False)(fn, special_values(subnormals=False))


@each("fn", [F.relu, F.softplus, F.logsigmoid, F.leaky_relu, F.hardswish])
def test_input_and_gradient_in_unlike_layouts(fn):
    def gradient(x, upstream):
        return torch.autograd.grad(fn(x.requires_grad_()), x, upstream)[0]

    close.using(signed_zeros=False)(
        gradient, sample((3, 4, 5)).permute(1, 2, 0), sample((3, 5, 4), seed=1).permute(2, 1, 0)
    )


@each("fn", [F.elu, F.leaky_relu])
def test_gradient_from_the_result_of_an_in_place_call(fn):
    in_place = functools.partial(fn, inplace=True)
    with_gradients(lambda x: in_place(x.clone(), 0.3), sample(99))
    fails.using(gradients=True)(lambda x: in_place(x.clone(), -0.3), sample(99))


def test_scalar_arguments():
    x = sample(99)
    with_gradients(F.softplus, x, 0.7, 2)
    with_gradients(F.celu, x, 0.4)
    with_gradients(F.selu, x)
    with_gradients(F.threshold, x, 1.5, -7)
    exact(F.threshold, sample(99, torch.int64) + 2**60, 2**60, -(2**60) - 1)
    # The width is rounded to the dtype, so it equals this element.
    exact(F.hardshrink, torch.tensor([0.3, 0.31], dtype=torch.bfloat16), 0.3)


def test_two_outputs_in_packets():
    with_gradients.using(rtol=1e-5, atol=1e-3)(F.prelu, sample((9, 7, 80)), sample(7, seed=1))
    close(torch.ops.aten.log_sigmoid_forward, sample(5001))


def test_glu():
    for dim in (0, 1):
        with_gradients(F.glu, sample((4, 6)), dim)
    close(lambda x, tangent: torch.func.jvp(F.glu, (x,), (tangent,)), sample(8), sample(8, seed=1))
    fails(F.glu, sample(5))


def test_refusals():
    fails(F.gelu, sample(3), approximate="cubic")
    fails(F.gelu, sample(3, torch.int32))
    fails(F.relu, sample(3, torch.bool))
    fails(F.logsigmoid, sample(3, torch.int32))
    fails(F.softshrink, sample(3), -1)
