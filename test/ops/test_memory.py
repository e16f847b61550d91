"""Factories, views, resize_, set_, fill_, item, printing and autograd."""

import copy
import math

import pytest
import torch
from ops.common import agrees, close, each, exact, fails, through_float64

from torch_ext import strict
from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import DTYPES, layouts, sample, special_values

FACTORIES = {
    "zeros": lambda **options: torch.zeros(2, 3, **options),
    "ones": lambda **options: torch.ones((), **options),
    "full": lambda **options: torch.full((5,), 3, **options),
    "nothing": lambda **options: torch.empty(2, 0, 3, **options),
    "tensor": lambda **options: torch.tensor([[1, 0], [3, 4]], **options),
    "scalar_tensor": lambda **options: torch.scalar_tensor(7, **options),
    "strided": lambda **options: torch.empty_strided((2, 3), (1, 2), **options).fill_(2),
    "channels_last": lambda **options: torch.empty(
        2, 3, 4, 5, memory_format=torch.channels_last, **options
    ).zero_(),
}

VIEWS = {
    "view": lambda x: x.view(6, 4),
    "reshape": lambda x: x.reshape(4, -1),
    "reshape_copying": lambda x: x.mT.reshape(-1),
    "view_dtype": lambda x: x.view(torch.int16),
    "permute": lambda x: x.permute(2, 0, 1),
    "slice": lambda x: x[1:, ::2, -3:],
    "select": lambda x: x[1, :, 2],
    "expand": lambda x: x[:, None].expand(2, 5, 3, 4),
    "squeeze": lambda x: x[:1].squeeze(),
    "diagonal": lambda x: x.diagonal(1, 1, 2),
    "unfold": lambda x: x.unfold(2, 2, 1),
    "as_strided": lambda x: x.as_strided((3, 3), (1, 5), 2),
    "split": lambda x: x.split([1, 3], 2),
    "unbind": lambda x: x.unbind(1),
    "detach": lambda x: x.detach(),
    "complex": lambda x: torch.view_as_complex(x.view(12, 2)).imag,
}


@each("dtype", DTYPES, core=[torch.float32, torch.complex128])
def test_factories(dtype):
    for factory in FACTORIES.values():
        exact(factory, dtype=dtype, device=DEVICE)


def test_like_factories_keep_the_memory_order():
    for x in layouts(sample((3, 4, 5))).values():
        exact(lambda x: (torch.zeros_like(x), torch.full_like(x, -0.0), x.new_ones(3)), x)


def test_bad_factories():
    fails(torch.empty, (2, -1), device=DEVICE)
    fails(torch.empty, (2**62, 8), device=DEVICE)
    fails(torch.empty_strided, (2, 3), (1,), device=DEVICE)
    fails(torch.full, (2,), 300, dtype=torch.uint8, device=DEVICE)


@each("name", VIEWS, core=["slice", "complex"])
def test_views(name):
    exact(VIEWS[name], sample((2, 3, 4)))


def test_bad_views():
    x = sample((2, 3, 4))
    fails(lambda x: x.mT.view(-1), x)
    fails(torch.as_strided, x, (5, 5), (5, 1))
    fails(torch.view_as_complex, x)


@pytest.mark.core
def test_resize_keeps_the_elements():
    exact(lambda x: x.resize_(2, 2), sample(9))
    exact(lambda x: x.resize_(0), sample(9))
    exact(lambda x: (x.resize_(100_000)[9:].fill_(2), x)[1], sample(9))
    exact(lambda x: (x.resize_(20)[6:].fill_(2), x)[1], sample(9)[3:])
    exact(lambda x: x.resize_(1, 2, 3, 4, memory_format=torch.channels_last), sample(24))
    exact(lambda x, y: x.resize_as_(y), sample(9), sample((2, 3)))
    exact(lambda x: x.resize_(3, 2), sample((2, 3)).t())
    fails(lambda x: x.resize_(-1), sample(9))


def test_set():
    x, y = sample(3), sample((4, 5), seed=1)
    exact(lambda x: x.set_(), x)
    exact(lambda x, y: x.set_(y[1:].t()).is_set_to(y[1:].t()), x, y)
    exact(lambda x, y: x.set_(y.untyped_storage()), x, y)
    exact(lambda x, y: x.set_(y.untyped_storage(), 3, (2, 2), (1, 6)).zero_(), x, y)
    exact(lambda x, y: x.set_(y.untyped_storage(), 3, (2, 2)), x, y)
    fails(lambda x, y: x.set_(y.untyped_storage(), -1, (2,), (1,)), x, y)
    fails(lambda x, y: x.set_(y.untyped_storage(), 0, (2,), (1, 1)), x, y)
    fails(lambda x, y: x.set_(y), x, y.int())


@each("dtype", DTYPES, core=[torch.float16])
def test_fill_and_item(dtype):
    values = special_values(dtype)
    exact(lambda x: [element.item() for element in x], values)
    exact(lambda x: [x.clone().fill_(value) for value in values.tolist()], values)
    for value in (-1, 2.5, 1e10, 1e300, math.nan, 1j, True):
        agrees.over(torch.Tensor.fill_, [(values, value), (values[0], value)])


def test_filling_a_large_expanded_view_spares_its_neighbours(tuning):
    column = sample((64, 32))[:, :1].expand(64, 128)
    exact(torch.Tensor.fill_, column, 3)
    exact(torch.Tensor.zero_, sample(64)[:1].expand(8192))


def test_fill_any_layout():
    for x in layouts(sample((3, 4, 5))).values():
        exact(torch.Tensor.fill_, x, 3)
        exact(torch.Tensor.zero_, x)
    exact(torch.Tensor.fill_, sample(4), torch.tensor(3))
    exact(torch.Tensor.fill_, sample(4), OnCpu(torch.tensor(3.5)))
    exact(lambda x: x.fill_(x[2]), sample(4))
    fails(torch.Tensor.fill_, sample(4), sample(2))
    fails(torch.Tensor.item, sample(2))
    fails(torch.Tensor.item, sample(0))


@each("dtype", [torch.bool, torch.int64, torch.half, torch.float, torch.cfloat], core=[torch.float])
def test_printing(dtype):
    def digits(x):
        return "".join(str(x).replace(f"device='{x.device}'", "").replace(",", "").split())

    check = through_float64(exact)
    for x in (sample((), dtype), sample((2, 3), dtype), sample((40, 50), dtype)):
        check(digits, x)
    check(digits, special_values(dtype))


def test_deep_copy_and_lists():
    exact(copy.deepcopy, sample((3, 4))[1:].t())
    exact(torch.Tensor.tolist, sample((3, 4)).t())


@pytest.mark.core
def test_autograd():
    def loss(x, y):
        z = torch.where(x > y, x * y, x / y).exp() + y.pow(3).sqrt().log()
        return z.flip(0)[1:].std(0).sum() - z.mean()

    close.using(gradients=True)(loss, sample((4, 5), low=1, high=2), sample(5, low=1, high=2))


def test_backward_accumulates_across_sides():
    x = sample(5).requires_grad_()
    with strict():
        for _ in range(2):
            (x.to(DEVICE) ** 2).sum().backward()
    assert torch.equal(x.grad, 4 * x.detach())


def test_a_move_keeps_tied_weights_and_an_earlier_optimizer():
    model = torch.nn.Sequential(torch.nn.PReLU(), torch.nn.PReLU())
    model[1].weight = model[0].weight
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    model.to(DEVICE)
    assert model[1].weight is model[0].weight
    model(-torch.ones(1, device=DEVICE)).sum().backward()
    optimizer.step()
    assert model.cpu()[1].weight.tolist() == [0.75]
