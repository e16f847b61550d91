import pytest
import torch
from ops.common import agrees, close, each, exact, fails

import torch_ext
from torch_ext._native import C
from torch_ext.testing import DEVICE, OnCpu
from torch_ext.testing.operands import sample

# Whole packets, packets and a rest, less than a packet, nothing, and more than a workgroup takes.
SHAPES = [(16, 16), (7, 33), (3,), (), (0, 2), (5000,), (2, 3, 4, 5)]


def tensors(seed, dtype=torch.float32, shapes=SHAPES):
    return [sample(shape, dtype, 0.5, 2, seed + k) for k, shape in enumerate(shapes)]


def foreach(name):
    return getattr(torch, f"_foreach_{name}")


def dispatches(call):
    """Without the copies of torch.stack, whose count depends on where the allocator put things."""
    with torch_ext.profile() as profile:
        call()
    return sum(row.calls for row in profile.shaders if row.name.split()[1] not in ("copy", "cat"))


SCALARS = [0.5, 0.5, 2, -1.5, 3.0, 3.0, 0.25]
ARGUMENTS = {
    "add": lambda: [(2.5,), (SCALARS,), (tensors(10),), (torch.tensor(3.0),)],
    "sub": lambda: [(2.5,), (tensors(10),)],
    "mul": lambda: [(0.9,), (tensors(10),), (torch.tensor(0.5, dtype=torch.float64),)],
    "div": lambda: [(SCALARS,), (tensors(10),), (tensors(10, shapes=[()] * len(SHAPES)),)],
    "addcmul": lambda: [(tensors(10), tensors(20), 0.1)],
    "addcdiv": lambda: [(tensors(10), tensors(20), SCALARS)],
    "lerp": lambda: [(tensors(10), 0.1), (tensors(10), tensors(20))],
    "maximum": lambda: [(tensors(10),)],
    "minimum": lambda: [(tensors(10),)],
    "clamp_min": lambda: [(1,)],
    "clamp_max": lambda: [(1.0,)],
    "pow": lambda: [(tensors(10),), (2,)],
    **{
        name: lambda: [()]
        for name in ("neg", "abs", "sign", "reciprocal", "sqrt", "rsqrt", "exp", "log")
    },
}


@pytest.fixture
def small_packets():
    """The GPU's plans, whose shaders compile soonest."""
    C.tune(["class=gpu"])
    yield
    C.tune([])


@each("name", ARGUMENTS, core=["addcdiv"])
def test_each_overload(name, small_packets):
    for arguments in ARGUMENTS[name]():
        close(foreach(name), tensors(0), *arguments)
        close(foreach(name + "_"), tensors(0), *arguments)


def test_alpha_and_a_scalar_base(small_packets):
    close(torch._foreach_sub_, tensors(0), tensors(10), alpha=0.25)
    close(torch._foreach_add, tensors(0), torch.tensor(2.0), alpha=3)
    close(torch._foreach_pow, 0.9, tensors(0))
    close(torch._foreach_mul_, tensors(0), OnCpu(torch.tensor(2.0)))


@each("dtype", [torch.bfloat16, torch.float16, torch.float64], core=[torch.float64])
def test_scalars_round_as_on_the_cpu(dtype, small_packets):
    exact(torch._foreach_mul, tensors(0, dtype), 0.999)
    exact(torch._foreach_add_, tensors(0, dtype), 1e-3)


@pytest.mark.core
def test_long_lists_with_views_and_other_layouts(tuning):
    def mixed(pool, images, others):
        views = [pool[start : start + 1001] for start in range(0, 70_000, 1001)]
        torch._foreach_add_([*views, pool[71_000:], images, images.clone()], others)

    images = sample((2, 3, 4, 5)).to(memory_format=torch.channels_last)
    others = tensors(0, shapes=[(1001,)] * 70 + [(70_001,)] + [images.shape])
    exact(mixed, sample(141_001), images, [*others, images * 2])


def test_tensors_that_overlap_are_changed_in_order():
    x, y = tensors(0, shapes=[(5000,)] * 2)
    exact(torch._foreach_add_, [x, y, x, x[:100], y], 1)
    chain = tensors(0, shapes=[(5000,)] * 6)
    exact(torch._foreach_add_, chain[1:], chain[:-1])


def test_copy_casts_and_zero_overwrites_nan(small_packets):
    exact(torch._foreach_copy_, tensors(0, torch.bfloat16), tensors(10))
    exact(torch._foreach_zero_, [x * torch.nan for x in tensors(0)])


def test_what_the_engine_leaves_to_the_plain_operators():
    exact(torch._foreach_add_, [torch.arange(5)], 2)
    close(torch._foreach_mul, [*tensors(0), torch.arange(3)], 0.5)
    close(torch._foreach_add, tensors(0), 1j)
    close(torch._foreach_add_, [sample((4, 6))[:, ::2]], [sample(3)])
    agrees(torch._foreach_clamp_max_, tensors(0, torch.float16), 1e6)
    fails(torch._foreach_add_, tensors(0), tensors(0)[1:])
    fails(torch._foreach_mul_, [sample(1).expand(3)], 2)


def test_autograd_sees_changes_in_place():
    def change_a_saved_tensor(x):
        saved = x.requires_grad_().exp()
        with torch.no_grad():
            torch._foreach_mul_([saved], 2)
        saved.sum().backward()

    fails(change_a_saved_tensor, sample(3))


@each("order", [2, 1, torch.inf, 3], core=[2])
def test_norms(order, tuning):
    # On one thread, the CPU's own float32 sum of the longest is off by 60 ULP.
    shapes = [*SHAPES[:4], (70_000,), (9000,), (65,)]
    close.using(in_float64=True)(torch._foreach_norm, tensors(0, shapes=shapes), order)


def test_norms_of_halves_and_of_what_is_not_finite():
    halves = tensors(0, torch.bfloat16)
    close(torch._foreach_norm, halves, 2, dtype=torch.float32)
    halves[0][3, 3], halves[5][4321] = torch.inf, torch.nan
    close(torch._foreach_norm, halves)
    fails(torch._foreach_norm, tensors(0), 2, dtype=torch.float16)


def test_clipping_and_averaging():
    def clip(gradients):
        parameters = [torch.zeros_like(g) for g in gradients]
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        return torch.nn.utils.clip_grad_norm_(parameters, 1.0)

    close(clip, tensors(0))
    average = torch.optim.swa_utils.get_ema_multi_avg_fn(0.9)
    close(average, tensors(0), tensors(10), None)


@each("optimizer", ["SGD", "Adam", "AdamW", "RMSprop", "Adadelta", "NAdam"])
def test_a_default_optimizer_launches_nothing_for_each_tensor(optimizer, small_packets):
    def count(length):
        parameters = [torch.ones(4096, device=DEVICE) for _ in range(length)]
        for parameter in parameters:
            parameter.grad = torch.ones_like(parameter)
        step = getattr(torch.optim, optimizer)(parameters, lr=0.1, weight_decay=0.1).step
        step()
        return dispatches(lambda: (torch.nn.utils.clip_grad_norm_(parameters, 1.0), step()))

    assert 0 < count(5) == count(20)
